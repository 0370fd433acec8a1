"""Checks that the documents traced for a step spell the trainer's batch: PROJECT, TOKENIZER, STEP..."""

import json
import runpy
import sys
from pathlib import Path

from tokenizers import Tokenizer

data = runpy.run_path("../services/trainlaunch/trainer/data.py")
project, tokenizer = Path(sys.argv[1]), Tokenizer.from_file(sys.argv[2])
corpora = [data["Tokens"]([project / "out/dataset" / name / "00000"]) for name in ("ko", "math")]
job = json.loads(next(project.glob(".nuruk/work/trainings/*/attempts/*/job.json")).read_text())
training = job["settings"]["training"]
blend = data["Blend"](corpora, [corpus["share"] for corpus in job["corpora"]], training["seq_len"], training["seed"])
end = int(corpora[0].read(len(corpora[0]) - 1, 1)[0])

for step in map(int, sys.argv[3:]):
    rows = [[] for _ in range(training["global_batch"])]
    for span in json.loads((project / f"step-{step}.json").read_text()):
        texts = [doc["text"] for doc in span["documents"]]
        ids = [i for text in texts for i in tokenizer.encode(text, add_special_tokens=False).ids + [end]]
        rows[span["sample"]] += ids[span["offset"] - span["documents"][0]["at"]["offset"] :][: span["tokens"]]
    assert rows == blend.batch((step - 1) * len(rows), len(rows)).tolist(), step
