"""Trains a small BPE in the style of SentencePiece with Hugging Face tokenizers: train.py TEXTS_JSON OUT_FILE."""

import json
import sys

from tokenizers import Regex, Tokenizer, models, normalizers, pre_tokenizers, trainers

texts_path, out_path = sys.argv[1:]
with open(texts_path, encoding="utf-8") as file:
    texts = json.load(file)
tokenizer = Tokenizer(models.BPE(unk_token="<unk>", fuse_unk=True, byte_fallback=True))
tokenizer.normalizer = normalizers.Replace(" ", "▁")
# Some merges cross a space, as a few of Gemma's do.
tokenizer.pre_tokenizer = pre_tokenizers.Split(Regex("(?<![.다▁])▁"), "merged_with_next")
special = ["<unk>", "<s>", "</s>", *(f"<0x{b:02X}>" for b in range(256))]
tokenizer.train_from_iterator(texts, trainers.BpeTrainer(vocab_size=2000, special_tokens=special, show_progress=False))
trained = json.loads(tokenizer.to_str())
trained["added_tokens"] = trained["added_tokens"][:3]
with open(out_path, "w", encoding="utf-8") as out:
    json.dump(trained, out)
