"""A stand-in for Megatron-Bridge. It trains nothing, and only prints and writes in the real one's formats."""

from pathlib import Path


class AutoBridge:
    @classmethod
    def from_auto_config(cls, megatron_path, hf_model_id):
        bridge = cls()
        bridge.base = hf_model_id
        return bridge

    def export_ckpt(self, megatron_path, hf_path):
        from transformers import AutoConfig, AutoModelForCausalLM

        assert Path(megatron_path, "run_config.yaml").exists()
        AutoModelForCausalLM.from_config(AutoConfig.from_pretrained(self.base)).save_pretrained(hf_path)
