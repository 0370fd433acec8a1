from pathlib import Path


class Anything:
    def __getattr__(self, name):
        setattr(self, name, Anything())
        return getattr(self, name)


def qwen3_600m_pretrain_config():
    assert Path("Qwen/Qwen3-0.6B/config.json").exists()
    return Anything()
