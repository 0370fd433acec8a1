"""Saves and loads checkpoints. A checkpoint has its name only once it is whole on disk."""

import os
from pathlib import Path
from typing import Any

import torch

KEEP = 2


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def publish(partial: Path, path: Path) -> None:
    """Renames a finished file or folder, so that a crash leaves it whole or absent."""
    for item in [*partial.rglob("*"), partial]:
        sync(item)
    partial.replace(path)
    sync(path.parent)


def save(folder: Path, step: int, state: dict[str, Any]) -> int:
    """Returns the checkpoint's size."""
    folder.mkdir(exist_ok=True)
    partial, path = folder / "partial", folder / f"step-{step:09d}.pt"
    torch.save({"format": 1, "step": step, **state}, partial)
    publish(partial, path)
    for old in sorted(folder.glob("step-*.pt"))[:-KEEP]:
        old.unlink()
    return path.stat().st_size


def load_latest(folder: Path) -> dict[str, Any] | None:
    paths = sorted(folder.glob("step-*.pt"))
    return torch.load(paths[-1], map_location="cpu", weights_only=True) if paths else None
