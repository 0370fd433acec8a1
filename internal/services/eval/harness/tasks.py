"""Finds lm-eval's tasks. As a script it writes their names: tasks.py OUT_FILE FOLDER_OF_LOCAL_TASKS TASK..."""

import sys
from pathlib import Path

from lm_eval.tasks import TaskManager


def find(tasks: list[str], include: str) -> TaskManager:
    """Reads the thousands of built-in tasks only if they may be needed, since that takes many seconds."""
    if include:
        local = TaskManager(include_path=include, include_defaults=False)
        if set(tasks) <= set(local.all_subtasks):
            return local
    return TaskManager(include_path=include or None)


if __name__ == "__main__":
    Path(sys.argv[1]).write_text("\n".join(find(sys.argv[3:], sys.argv[2]).all_tasks))
