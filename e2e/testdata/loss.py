"""Writes a model's loss on the first texts of a corpus: loss.py MODEL_FOLDER CORPUS OUT_FILE."""

import json
import sys
from pathlib import Path

from transformers import AutoModelForCausalLM, AutoTokenizer

folder, corpus, out = sys.argv[1:]
text = " ".join(json.loads(line)["text"] for line in Path(corpus).read_text().splitlines()[:20])
ids = AutoTokenizer.from_pretrained(folder)(text, return_tensors="pt").input_ids[0, :512].view(-1, 64)
Path(out).write_text(json.dumps(AutoModelForCausalLM.from_pretrained(folder)(ids, labels=ids).loss.item()))
