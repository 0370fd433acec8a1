"""Reads a form as a Python script would: FORM, FILE. Prints seconds, documents and peak kB, or nothing."""

import bz2
import csv
import gzip
import json
import lzma
import sys
import tarfile
import time
import zipfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any


def lines(file: Iterable[Any]) -> Iterator[str]:
    return (json.loads(line)["text"] for line in file)


def from_file(path: str, read: Callable[[Any], Iterator[str]]) -> Iterator[str]:
    with open(path, encoding="utf-8", newline="\n") as file:
        yield from read(file)


def columns(batches: Iterable[Any]) -> Iterator[str]:
    return (text for batch in batches for text in batch["text"].to_pylist())


def arrow() -> Any:
    import pyarrow.parquet  # only where it is used, so that its memory counts nowhere else

    return pyarrow


def from_xz(path: str) -> Iterator[str]:
    with lzma.open(path) as file:
        yield from lines(file)


def from_zip(path: str) -> Iterator[str]:
    with zipfile.ZipFile(path) as archive:
        for name in archive.namelist():
            yield from lines(archive.open(name))


def from_tar(path: str) -> Iterator[str]:
    with tarfile.open(path) as archive:
        for member in archive:
            yield from lines(archive.extractfile(member) or [])


def from_modu(path: str) -> Iterator[str]:
    with zipfile.ZipFile(path) as archive:
        for document in json.load(archive.open("N.json"))["document"]:
            yield "\n".join(paragraph["form"] for paragraph in document["paragraph"])


READERS: dict[str, Callable[[str], Iterator[str]]] = {
    "jsonl": lambda path: from_file(path, lines),
    "gzip": lambda path: lines(gzip.GzipFile(path)),
    "xz": from_xz,
    "bzip2": lambda path: lines(bz2.BZ2File(path)),
    "json-array": lambda path: (row["text"] for row in json.loads(Path(path).read_bytes())),
    "csv": lambda path: from_file(path, lambda file: (row["text"] for row in csv.DictReader(file))),
    "parquet": lambda path: columns(arrow().parquet.ParquetFile(path).iter_batches(1000, columns=["text"])),
    "arrow": lambda path: columns(arrow().ipc.open_stream(path)),
    "zip": from_zip,
    "tar": from_tar,
    "modu": from_modu,
}


def main() -> None:
    form, path = sys.argv[1:]
    if form not in READERS:
        return
    if form in ("parquet", "arrow"):
        arrow()
    csv.field_size_limit(1 << 30)
    start = time.perf_counter()
    documents = sum(1 for _ in READERS[form](path))
    seconds = time.perf_counter() - start
    print(seconds, documents, Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])


if __name__ == "__main__":
    main()
