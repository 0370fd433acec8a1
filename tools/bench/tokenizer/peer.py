"""Times Hugging Face tokenizers from an empty cache: TOKENIZER_JSON, CORPUS. Prints version, seconds and ids."""

import gzip
import json
import sys
import time

import tokenizers

with gzip.open(sys.argv[2], "rt", encoding="utf-8") as corpus:
    texts = [json.loads(line)["text"] for line in corpus]
tokenizer = tokenizers.Tokenizer.from_file(sys.argv[1])
start = time.perf_counter()
encodings = tokenizer.encode_batch_fast(texts, add_special_tokens=False)
print(tokenizers.__version__, time.perf_counter() - start, sum(map(len, encodings)))
