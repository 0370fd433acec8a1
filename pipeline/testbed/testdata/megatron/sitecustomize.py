"""Runs the real Megatron-Bridge on the CPU, in any Python that has this folder on its path.

Its configuration, data, training loop, checkpoints and export are its own. What needs a GPU is SIMULATED:
"cuda" means the CPU, gloo does NCCL's work, and Megatron's plain layers replace Transformer Engine's.
"""

import sys


class BeforeFirstImport:
    def find_spec(self, name, path, target=None):
        if name != "megatron.bridge":
            return None
        sys.meta_path.remove(self)
        import absent_packages
        import cpu_as_gpu
        import plain_megatron

        absent_packages.install()
        cpu_as_gpu.install()
        plain_megatron.install()
        return sys.modules[name].__spec__


sys.meta_path.insert(0, BeforeFirstImport())
