"""Copies the staged dataset to this node's disk: stage.py SHARED_FOLDER LOCAL_FOLDER.

Each copy is checked against the checksum that nuruk took, and one that is there and untouched is skipped.
A file that the copy of another dataset has too becomes a hard link to it.
"""

import contextlib
import fcntl
import json
import shutil
import socket
import sys
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import files

AT_ONCE = 8
SOURCE = ".source"  # names the shared folder that a local one is a copy of


def checksum(path: Path) -> int:
    crc32 = 0
    with path.open("rb") as file:
        while block := file.read(1 << 22):
            crc32 = zlib.crc32(block, crc32)
    return crc32


def stamp(path: Path, crc32: int) -> str:
    info = path.stat()
    return f"{crc32} {info.st_size} {info.st_mtime_ns}"


def stamp_file(path: Path) -> Path:
    return path.with_name(f".{path.name}.checked")


def is_there(path: Path, crc32: int) -> bool:
    try:
        return stamp_file(path).read_text() == stamp(path, crc32)
    except FileNotFoundError:
        return False


def copy(source: Path, path: Path, crc32: int) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(source, path)
    files.sync(path)
    if checksum(path) != crc32:
        raise OSError(f"the copy of {source} on {socket.gethostname()} fails its checksum; if all do, remove that file")
    stamp_file(path).write_text(stamp(path, crc32))


def listing(shared: Path) -> dict[str, Any]:
    return dict(json.loads((shared / ".nuruk-export.json").read_text())["files"])


def content(name: str, entry: dict[str, Any]) -> tuple[str, str]:
    return entry["key"], Path(name).suffix


def link_from_siblings(shared: Path, local: Path, missing: dict[str, Any]) -> None:
    """Links what it can of the missing files. A local folder has the name of its shared one, which lists its files."""
    copies = {}
    for sibling in local.parent.iterdir():
        with contextlib.suppress(OSError):
            for name, entry in listing(shared.parent / sibling.name).items():
                if is_there(sibling / name, entry["crc32"]):
                    copies[content(name, entry)] = sibling / name
    for name, entry in missing.items():
        if source := copies.get(content(name, entry)):
            with contextlib.suppress(OSError):
                (local / name).parent.mkdir(parents=True, exist_ok=True)
                (local / name).hardlink_to(source)
                stamp_file(local / name).write_text(stamp(local / name, entry["crc32"]))


def remove_orphans(shared: Path, local: Path) -> None:
    """Removes the copies of this workdir's datasets that nuruk gc has removed."""
    for sibling in local.parent.iterdir():
        with contextlib.suppress(OSError):
            source = Path((sibling / SOURCE).read_text())
            if source.parent == shared.parent and not source.exists():
                shutil.rmtree(sibling)


def stage(shared: Path, local: Path) -> None:
    listed = listing(shared)

    def find_missing() -> dict[str, Any]:
        return {name: entry for name, entry in listed.items() if not is_there(local / name, entry["crc32"])}

    (local / SOURCE).write_text(str(shared))
    for name in find_missing():
        (local / name).unlink(missing_ok=True)
    link_from_siblings(shared, local, find_missing())
    remove_orphans(shared, local)
    missing = find_missing()
    size, free = sum(entry["size"] for entry in missing.values()), shutil.disk_usage(local).free
    if size > free:
        raise OSError(
            f"{local} on {socket.gethostname()} needs {size / 1e9:.1f} GB more, and has {free / 1e9:.1f} GB free"
        )
    with ThreadPoolExecutor(AT_ONCE) as pool:
        list(pool.map(lambda name: copy(shared / name, local / name, missing[name]["crc32"]), missing))
    print(f"staged {len(missing)} of {len(listed)} files in {local}")


def main() -> None:
    shared, local = map(Path, sys.argv[1:])
    local.mkdir(parents=True, exist_ok=True)
    with open(local / ".lock", "w") as lock:  # jobs may share a node
        fcntl.flock(lock, fcntl.LOCK_EX)
        stage(shared, local)


if __name__ == "__main__":
    main()
