"""Writes files so that a crash leaves them whole or absent. It needs only the standard library."""

import hashlib
import os
from pathlib import Path


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def publish(partial: Path, path: Path) -> None:
    """Renames a finished file or folder."""
    for item in [*partial.rglob("*"), partial]:
        sync(item)
    partial.replace(path)
    sync(path.parent)


def checksum(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(1 << 22):
            digest.update(block)
    return digest.hexdigest()
