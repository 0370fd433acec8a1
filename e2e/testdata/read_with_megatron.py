"""Checks packed files with megatron-core's reader against Hugging Face's ids: ARGS_JSON, MEGATRON_PYTHON."""

import json
import subprocess
import sys

import torch
from tokenizers import Tokenizer

ask = "import sysconfig; print(sysconfig.get_path('purelib'))"
sys.path.append(subprocess.check_output([sys.argv[2], "-c", ask], text=True).strip())
torch.jit.script = lambda function: function  # megatron-core imports it, for code that the reader does not use
from megatron.core.datasets.indexed_dataset import IndexedDataset  # noqa: E402

with open(sys.argv[1]) as file:
    cases = json.load(file)
for case in cases:
    tokenizer = Tokenizer.from_file(case["Tokenizer"])
    eod = tokenizer.token_to_id("<|endoftext|>")
    dataset = IndexedDataset(case["Prefix"])
    assert dataset.index.dtype.__name__ == case["Type"], dataset.index.dtype
    assert dataset.document_indices.tolist() == list(range(len(case["Texts"]) + 1))
    for i, encoding in enumerate(tokenizer.encode_batch_fast(case["Texts"], add_special_tokens=False)):
        assert dataset[i].tolist() == [*encoding.ids, eod], f"document {i} of {case['Prefix']}"
