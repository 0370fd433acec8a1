"""Has PyTorch give Megatron the CPU when it asks for a GPU."""

import collections
import sys
from types import SimpleNamespace
from unittest.mock import MagicMock

import torch

CPU = torch.device("cpu")


def on_cpu(value):
    return CPU if isinstance(value, str | torch.device) and str(value).startswith("cuda") else value


class Redirection(torch.overrides.TorchFunctionMode):
    def __torch_function__(self, function, types, args=(), kwargs=None):
        options = {name: on_cpu(value) for name, value in (kwargs or {}).items() if name != "pin_memory"}
        if function in (torch.Tensor.cuda, torch.Tensor.pin_memory):
            return args[0]
        if function is torch.Tensor.type and len(args) == 1 and not options:
            return function(*args).replace("torch.", "torch.cuda.")
        return function(*map(on_cpu, args), **options)


def megatron_asks():
    return sys._getframe(2).f_globals.get("__name__", "").startswith("megatron")


def install():
    Redirection().__enter__()
    cuda = torch.cuda
    cuda.is_available = lambda: megatron_asks()
    cuda.device_count = lambda: int(megatron_asks())
    cuda.current_device = lambda: CPU
    cuda.get_device_properties = lambda *_: SimpleNamespace(name="cpu", pci_domain_id=9, pci_bus_id=9, pci_device_id=9)
    cuda.get_rng_state = lambda *_, **__: torch.get_rng_state()
    cuda.set_rng_state = lambda state, *_, **__: torch.set_rng_state(state)
    cuda.memory_stats = lambda *_: collections.defaultdict(int)
    for name in ("set_device", "synchronize", "empty_cache", "manual_seed", "Stream", "current_stream", "stream"):
        setattr(cuda, name, MagicMock())
    torch.nn.Module.cuda = lambda module, *_: module

    join = torch.distributed.init_process_group
    torch.distributed.init_process_group = lambda backend=None, **options: join("gloo", **options)
    barrier = torch.distributed.barrier
    torch.distributed.barrier = lambda *args, device_ids=None, **options: barrier(*args, **options)
