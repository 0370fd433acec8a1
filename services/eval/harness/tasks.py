"""Finds lm-eval's tasks. As a script it writes their names: tasks.py OUT_FILE FOLDER_OF_LOCAL_TASKS TASK..."""

import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from unittest.mock import patch

from lm_eval.tasks import TaskManager


@contextmanager
def local_data_read_afresh() -> Iterator[None]:
    """Keeps local files out of the datasets library's cache, which goes by their modification times alone."""
    # It is imported here, since listing the tasks has no need of it.
    import datasets  # type: ignore[import-untyped]

    load = datasets.load_dataset

    def load_afresh(path: str, *args: Any, **options: Any) -> Any:
        if path in ("json", "csv", "parquet", "arrow", "text") or Path(path).exists():
            options["cache_dir"] = cache
        return load(path, *args, **options)

    with tempfile.TemporaryDirectory() as cache, patch.object(datasets, "load_dataset", load_afresh):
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
