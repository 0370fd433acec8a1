"""Trains or times fastText on one core: FOLDER, and train or predict. Predicting prints seconds and accuracy."""

import json
import sys
import time
from pathlib import Path

import fasttext

folder, task = Path(sys.argv[1]), sys.argv[2]
if task == "train":
    settings = {"epoch": 25, "wordNgrams": 2, "minn": 2, "maxn": 4, "thread": 1, "verbose": 0}
    fasttext.train_supervised(str(folder / "labels.txt"), **settings).save_model(str(folder / "model.bin"))
else:
    model = fasttext.load_model(str(folder / "model.bin"))
    reviews = json.loads((folder / "others.json").read_text())
    texts = [review["text"].replace("\n", " ") for review in reviews]
    start = time.perf_counter()
    labels, _ = model.predict(texts)
    seconds = time.perf_counter() - start
    right = sum(found[0] == f"__label__{review['label']}" for found, review in zip(labels, reviews, strict=True))
    print(seconds, right / len(reviews))
