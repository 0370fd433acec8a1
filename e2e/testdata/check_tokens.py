"""Checks traced tokens against the source records, tokenized afresh: PROJECT, TOKENIZER, OFFSET..."""

import json
import sys
from array import array
from functools import cache
from pathlib import Path

from tokenizers import Tokenizer

project, tokenizer = Path(sys.argv[1]), Tokenizer.from_file(sys.argv[2])
ids = array("H", (project / "out/dataset/ko/00000.bin").read_bytes())


@cache
def records(source, offset):
    return [json.loads(line) for line in (project / "ko" / source).read_bytes()[offset:].splitlines()]


for offset, span in zip(map(int, sys.argv[3:]), json.loads((project / "spans.json").read_text()), strict=True):
    (doc,) = span["documents"]
    record, start = records(doc["source"], doc.get("offset", 0))[doc["record"] - 1], doc["at"]["offset"]
    want = tokenizer.encode(record["text"], add_special_tokens=False).ids + [ids[-1]]
    assert record["id"] == doc["id"] and start <= offset < start + len(want), (offset, doc["id"])
    assert list(ids[start : start + len(want)]) == want, (offset, doc["id"])
