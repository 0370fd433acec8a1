"""Copies the staged dataset to this node's disk: stage.py SHARED_FOLDER LOCAL_FOLDER.

Each copy is checked against the checksum that nuruk took, and one that is there and untouched is skipped.
"""

import fcntl
import json
import shutil
import socket
import sys
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import files

AT_ONCE = 8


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


def stage(shared: Path, local: Path) -> None:
    listed = json.loads((shared / ".nuruk-export.json").read_text())["files"]
    missing = {name: entry for name, entry in listed.items() if not is_there(local / name, entry["crc32"])}
    for name in missing:
        (local / name).unlink(missing_ok=True)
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
