"""Encodes a JSON list of texts with Hugging Face tokenizers: per text a count, then the ids, as uint32."""

import array
import json
import sys

from tokenizers import Tokenizer

tokenizer_path, texts_path, out_path = sys.argv[1:]
tokenizer = Tokenizer.from_file(tokenizer_path)
with open(texts_path, encoding="utf-8") as file:
    texts = json.load(file)
with open(out_path, "wb") as out:
    for start in range(0, len(texts), 512):
        for encoding in tokenizer.encode_batch_fast(texts[start : start + 512], add_special_tokens=False):
            array.array("I", [len(encoding), *encoding.ids]).tofile(out)
