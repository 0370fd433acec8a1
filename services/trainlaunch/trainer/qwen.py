"""Builds the model, and exports it as a Hugging Face folder."""

import json
import shutil
from collections.abc import Callable
from pathlib import Path

import files
from transformers import AutoTokenizer, Qwen3Config, Qwen3ForCausalLM


def build(base: Path) -> Qwen3ForCausalLM:
    return Qwen3ForCausalLM(Qwen3Config.from_pretrained(base))


def export(save_model: Callable[[Path], object], base: Path, folder: Path, summary: object = None) -> None:
    """Makes folder, with model/ and any summary.json, whole or not at all."""
    partial = folder.with_suffix(".partial")
    shutil.rmtree(partial, ignore_errors=True)
    partial.mkdir(parents=True)
    save_model(partial / "model")
    tokenizer = AutoTokenizer.from_pretrained(base)
    # Training saw no start token, so the exported tokenizer must not add one.
    tokenizer.backend_tokenizer.post_processor = None
    tokenizer.save_pretrained(partial / "model")
    if summary:
        (partial / "summary.json").write_text(json.dumps(summary))
    shutil.rmtree(folder, ignore_errors=True)
    files.publish(partial, folder)
