"""Downloads into a folder what an evaluation needs.

fetch.py FOLDER tasks FOLDER_OF_LOCAL_TASKS TASK...
fetch.py FOLDER model NAME REVISION
"""

import contextlib
import sys
from pathlib import Path

from huggingface_hub import snapshot_download


def fetch_tasks(folder: str, include: str, *tasks: str) -> None:
    from tasks import data_sets, find  # it takes seconds, and a model has no need of it

    with contextlib.chdir(include or folder), data_sets(folder):
        find(list(tasks), include).load(list(tasks))


def fetch_model(folder: str, name: str, revision: str) -> None:
    """Takes the weights in one format, since a repository may have several."""
    patterns = ["*.json", "*.txt", "*.model", "*.jinja", "*.safetensors"]
    snapshot_download(name, revision=revision, local_dir=folder, allow_patterns=patterns, ignore_patterns=["*/*"])
    if not any(Path(folder).glob("*.safetensors")):
        snapshot_download(name, revision=revision, local_dir=folder, allow_patterns=["pytorch_model*.bin"])


if __name__ == "__main__":
    if sys.argv[2] == "tasks":
        fetch_tasks(sys.argv[1], *sys.argv[3:])
    else:
        fetch_model(sys.argv[1], *sys.argv[3:])
