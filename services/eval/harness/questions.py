"""Writes the questions that a task or a group asks, as JSON: questions.py OUT_FILE FOLDER_OF_LOCAL_TASKS TASK."""

import contextlib
import json
import sys
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tasks import data_sets, find


def strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        if value.strip():
            yield unicodedata.normalize("NFC", value.strip())
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from strings(item)


def question(task: Any, doc: dict[str, Any]) -> dict[str, object]:
    """Takes the record's own fields that the prompt shows, since a document would not have the prompt's template."""
    prompt = "\n".join(strings(task.doc_to_text(doc)))
    fields, choices = set(), []
    for name, value in doc.items():
        shown = [text for text in strings(value) if text in prompt]
        if isinstance(value, str) and len(name) > 1:
            fields.update(shown)
        else:  # a list, or a column such as A
            choices += shown
    if not choices and task.config.doc_to_choice is not None:
        choices = list(strings(task.doc_to_choice(doc)))
    longest = max(map(len, fields), default=0)
    # What is short or within another field is a label that the prompt happens to hold.
    parts = [f for f in fields if len(f) >= min(longest, 8) and not any(f != other and f in other for other in fields)]
    return {"text": "\n".join(sorted(parts, key=lambda part: (prompt.index(part), part))) or prompt, "choices": choices}


def main() -> None:
    out, include, name = sys.argv[1:]
    with contextlib.chdir(include or Path(__file__).parent), data_sets():
        manager = find([name], include)
        if name not in manager.all_tasks:
            sys.exit(f"lm-eval has no task {name!r}")
        found = [
            {"id": f"{part}:{number}", **question(task, doc)}
            for part, task in sorted(manager.load([name])["tasks"].items())
            for number, doc in enumerate(task.eval_docs, 1)
        ]
    Path(out).write_text(json.dumps(found))


if __name__ == "__main__":
    main()
