"""Builds the model, and exports it as a Hugging Face folder."""

from pathlib import Path
from typing import Any

from transformers import PreTrainedTokenizerFast, Qwen3Config, Qwen3ForCausalLM


def build(sizes: dict[str, int], seq_len: int, eod_id: int) -> Qwen3ForCausalLM:
    settings: dict[str, Any] = {
        "vocab_size": sizes["vocab_size"],
        "num_hidden_layers": sizes["layers"],
        "hidden_size": sizes["hidden"],
        "intermediate_size": sizes["ffn"],
        "num_attention_heads": sizes["heads"],
        "num_key_value_heads": sizes["kv_heads"],
        "head_dim": sizes["head_dim"],
        "max_position_embeddings": seq_len,
        "rope_parameters": {"rope_type": "default", "rope_theta": 1e6},
        "rms_norm_eps": 1e-6,
        "tie_word_embeddings": True,
        "bos_token_id": eod_id,
        "eos_token_id": eod_id,
    }
    return Qwen3ForCausalLM(Qwen3Config(**settings))


def export(model: Qwen3ForCausalLM, tokenizer_file: Path, eod: str, folder: Path) -> None:
    tokenizer = PreTrainedTokenizerFast(tokenizer_file=str(tokenizer_file), eos_token=eod, pad_token=eod)
    # Training saw no start token, so the exported tokenizer must not add one.
    tokenizer.backend_tokenizer.post_processor = None
    tokenizer.save_pretrained(folder)
    model.generation_config.pad_token_id = model.config.eos_token_id
    model.save_pretrained(folder)
