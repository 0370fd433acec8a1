"""Drops the documents that have an unwanted phrase, and scores the others by the variety of their words."""

import json
import sys
from pathlib import Path

UNWANTED = [phrase for phrase in Path("unwanted.txt").read_text().splitlines() if phrase]


def judge(text: str) -> dict[str, object]:
    if any(phrase in text for phrase in UNWANTED):
        return {"drop": "unwanted"}
    words = text.split()
    return {"score": len(set(words)) / len(words), "metadata": {"words": len(words)}}


for line in sys.stdin:
    print(json.dumps(judge(json.loads(line)["text"])))
