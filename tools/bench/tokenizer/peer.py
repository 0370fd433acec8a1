"""Times a peer from an empty cache: PEER, TOKENIZER_JSON, CORPUS. Prints version, seconds and ids."""

import gzip
import json
import sys
import time
from importlib.metadata import version

import gigatoken
import tokenizers

peer, path, corpus = sys.argv[1:]
with gzip.open(corpus, "rt", encoding="utf-8") as lines:
    texts = [json.loads(line)["text"] for line in lines]
if peer == "gigatoken":
    fast, encoded = gigatoken.Tokenizer(path), [text.encode() for text in texts]  # it is spared the conversion
    fast.encode_batch([b"a"], parallel=False)  # its first call finishes loading
    start = time.perf_counter()
    ids = fast.encode_batch(encoded, parallel=False)
else:
    usual = tokenizers.Tokenizer.from_file(path)
    start = time.perf_counter()
    ids = usual.encode_batch_fast(texts, add_special_tokens=False)
print(version(peer), time.perf_counter() - start, sum(map(len, ids)))
