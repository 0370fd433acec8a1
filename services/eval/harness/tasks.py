"""Finds lm-eval's tasks. As a script it writes their names: tasks.py OUT_FILE FOLDER_OF_LOCAL_TASKS TASK..."""

import hashlib
import json
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from unittest.mock import patch

from lm_eval.tasks import TaskManager


def is_local(path: str, options: dict[str, Any]) -> bool:
    is_builder = path in ("json", "csv", "parquet", "arrow", "text")
    return "://" not in str(options.get("data_files")) and (is_builder or Path(path).exists())


@contextmanager
def data_sets(downloads: str = "") -> Iterator[None]:
    """Decides where tasks get their data.

    Local files are read afresh, since the datasets library's cache goes by their modification times alone.
    With a folder for downloads, any other data set is kept there, so that a node with no network can read it.
    """
    # It is imported here, since listing the tasks has no need of it.
    import datasets  # type: ignore[import-untyped]

    load = datasets.load_dataset

    def load_dataset(path: str, *args: Any, **options: Any) -> Any:
        if is_local(path, options):
            return load(path, *args, **{**options, "cache_dir": cache})
        if not downloads:
            return load(path, *args, **options)
        request = json.dumps([path, args, options], sort_keys=True, default=lambda value: type(value).__name__)
        folder = Path(downloads, hashlib.sha256(request.encode()).hexdigest()[:16])
        if not folder.exists():
            partial = tempfile.mkdtemp(dir=downloads)
            load(path, *args, **options).save_to_disk(partial)
            Path(partial).rename(folder)
        return datasets.load_from_disk(str(folder), keep_in_memory=True)

    with tempfile.TemporaryDirectory() as cache, patch.object(datasets, "load_dataset", load_dataset):
        yield


def find(tasks: list[str], include: str) -> TaskManager:
    """Reads the thousands of built-in tasks only if they may be needed, since that takes many seconds."""
    if include:
        local = TaskManager(include_path=include, include_defaults=False)
        if set(tasks) <= set(local.all_subtasks):
            return local
    return TaskManager(include_path=include or None)


if __name__ == "__main__":
    Path(sys.argv[1]).write_text("\n".join(find(sys.argv[3:], sys.argv[2]).all_tasks))
