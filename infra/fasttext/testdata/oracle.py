"""Trains small models with the fastText library, and saves each with the library's own predictions: FOLDER."""

import json
import sys
from pathlib import Path

import fasttext

folder = Path(sys.argv[1])
texts = json.loads((folder / "texts.json").read_text())
usual = {"dim": 10, "epoch": 5, "lr": 0.5, "thread": 1, "verbose": 0, "bucket": 3000}
grams = {"minn": 1, "maxn": 4, "wordNgrams": 3}


def save(model, name):
    model.save_model(str(folder / name))
    model = fasttext.load_model(str(folder / name))
    predictions = []
    for text in texts:
        labels, probabilities = model.predict(text.replace("\n", " "), k=-1)
        predictions.append(dict(zip(labels, map(float, probabilities), strict=True)))
    (folder / f"{name}.json").write_text(json.dumps(predictions))


for loss in ["softmax", "hs", "ns", "ova"]:
    model = fasttext.train_supervised(str(folder / "few.txt"), loss=loss, **usual, **grams)
    save(model, f"{loss}.bin")
    model.quantize(dsub=4, qnorm=loss != "ns", cutoff=0 if loss == "ova" else 1000)
    save(model, f"{loss}.ftz")
save(fasttext.train_supervised(str(folder / "few.txt"), **usual), "words.bin")
for loss in ["softmax", "hs"]:  # the output matrix can be quantized only with 256 labels or more
    model = fasttext.train_supervised(str(folder / "many.txt"), loss=loss, minn=2, maxn=3, **usual)
    model.quantize(dsub=3, qnorm=True, qout=True, cutoff=1000)
    save(model, f"many-{loss}.ftz")
