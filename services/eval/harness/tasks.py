"""Writes the names of lm-eval's tasks, groups and tags: tasks.py OUT_FILE [FOLDER_OF_LOCAL_TASKS]."""

import sys
from pathlib import Path

from lm_eval.tasks import TaskManager

Path(sys.argv[1]).write_text("\n".join(TaskManager(include_path=sys.argv[2:] or None).all_tasks))
