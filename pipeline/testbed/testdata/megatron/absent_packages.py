"""Lets Megatron-Bridge import packages that need a GPU, or that a text model has no use for."""

import sys
import types
import typing
from importlib.machinery import ModuleSpec

import torch
import typing_extensions

ABSENT = (
    "diffusers",
    "megatron.bridge.diffusion",
    "megatron.energon",
    "mlflow",
    "modelopt",
    "nvidia_resiliency_ext",
    "torch.utils.tensorboard",
    "torchvision",
    "transformer_engine",
    "wandb",
    "webdataset",
)


class Placeholder(type):
    """Serves as a base class, a decorator, or a function that finds nothing."""

    def __getattr__(cls, name):
        return placeholder(name)

    def __call__(cls, *args, **options):
        if "absent" not in vars(cls):
            return super().__call__(*args, **options)
        if cls.__name__.startswith(("get_", "is_", "has_")):
            return None
        return args[0] if len(args) == 1 and callable(args[0]) else super().__call__()


def placeholder(name):
    if name.startswith("__"):
        raise AttributeError(name)
    return Placeholder(name, (), {"absent": True})


class EmptyModule(types.ModuleType):
    def __getattr__(self, name):
        return placeholder(name)


def importer():
    frame = sys._getframe(2)
    while "importlib" in frame.f_code.co_filename:
        frame = frame.f_back
    return frame.f_globals.get("__name__", "")


class Finder:
    """Answers Megatron-Bridge alone. Other code has its own way to do without these packages."""

    def find_spec(self, name, path, target=None):
        if name.startswith(ABSENT) and importer().startswith("megatron.bridge"):
            return ModuleSpec(name, self, is_package=True)
        return None

    def create_module(self, spec):
        return EmptyModule(spec.name)

    def exec_module(self, module):
        pass


def install():
    # The container has a newer Python and an older PyTorch than the tests.
    typing.override = typing_extensions.override
    torch.jit.script = lambda function: function
    import megatron.core  # noqa: F401  It must first see that the packages are absent.

    sys.meta_path.insert(0, Finder())
