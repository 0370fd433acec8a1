"""Loads an exported model as users do: MODEL_FOLDER, TOKENIZER_JSON."""

import sys

from tokenizers import Tokenizer
from transformers import AutoModelForCausalLM, AutoTokenizer

folder, original = sys.argv[1:]
tokenizer = AutoTokenizer.from_pretrained(folder)
prompt = "대한민국의 수도는 2024년에도"
inputs = tokenizer(prompt, return_tensors="pt")
assert inputs.input_ids[0].tolist() == Tokenizer.from_file(original).encode(prompt, add_special_tokens=False).ids
assert tokenizer.eos_token == "<|endoftext|>"
output = AutoModelForCausalLM.from_pretrained(folder).generate(**inputs, min_new_tokens=5, max_new_tokens=5)
text = tokenizer.decode(output[0])
assert text.startswith(prompt) and len(text) > len(prompt), text
