"""Picks each task's questions from the MMLU and KoBEST files, in a fixed shuffled order."""

from typing import Any


def _where(rows: Any, field: str, value: str) -> Any:
    return rows.filter(lambda row: row[field] == value).shuffle(seed=1)


def mmlu(rows: Any) -> Any:
    return _where(rows, "split", "test")


def boolq(rows: Any) -> Any:
    return _where(rows, "subject", "boolq")


def copa(rows: Any) -> Any:
    return _where(rows, "subject", "copa")


def hellaswag(rows: Any) -> Any:
    return _where(rows, "subject", "hellaswag")
