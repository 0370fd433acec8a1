"""Checks names against Megatron-Bridge's source, which needs a GPU to import: check_bridge.py RECIPE SETTING..."""

import ast
import sys
import sysconfig
from pathlib import Path

SITE = Path(sysconfig.get_path("purelib"))
TRAINER = Path(__file__).parents[1] / "trainer"


def file_of(module):
    path = SITE.joinpath(*module.split("."))
    return next((file for file in (path / "__init__.py", path.with_suffix(".py")) if file.exists()), None)


def define(module, name):
    """Follows imports to a class or function, and returns its module too."""
    file = file_of(module)
    for node in ast.parse(file.read_text()).body if file else []:
        if isinstance(node, ast.ClassDef | ast.FunctionDef) and node.name == name:
            return module, node
        for alias in node.names if isinstance(node, ast.ImportFrom) else []:
            if (alias.asname or alias.name) == name:
                package = file.parents[node.level - 1].relative_to(SITE).parts if node.level else ()
                return define(".".join([*package, node.module]), alias.name)
    return None, None


def member(module, cls, name):
    for node in cls.body:
        if name in (getattr(node, "name", None), getattr(getattr(node, "target", None), "id", None)):
            return module, node
    for base in cls.bases:
        if (parent := define(module, getattr(base, "id", "")))[1] and (found := member(*parent, name))[1]:
            return found
    return None, None


def has_setting(name):
    section, field = name.split(".")
    module, node = member(*define("megatron.bridge.training.config", "ConfigContainer"), section)
    kind = node.annotation
    while isinstance(kind, ast.BinOp):  # the first of a union is the one for GPT pretraining
        kind = kind.left
    return isinstance(member(*define(module, kind.id), field)[1], ast.AnnAssign)


def faults(recipe, settings):
    if not define("megatron.bridge.recipes.qwen", recipe)[1]:
        yield recipe
    yield from (name for name in [*settings, "dataset.blend_per_split"] if not has_setting(name))
    bridge = define("megatron.bridge", "AutoBridge")
    for script in TRAINER.glob("nemo_*.py"):
        imported = {}
        for node in ast.walk(ast.parse(script.read_text())):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("megatron"):
                for alias in node.names:
                    imported[alias.name] = define(node.module, alias.name)[1]
                    if not imported[alias.name] and not file_of(f"{node.module}.{alias.name}"):
                        yield alias.name
            elif isinstance(node, ast.Call):
                owner, _, name = ast.unparse(node.func).rpartition(".")
                if owner in ("AutoBridge", "bridge") or name in imported:
                    function = member(*bridge, name)[1] if owner else imported[name]
                    known = [arg.arg for arg in ast.walk(function.args) if isinstance(arg, ast.arg)]
                    yield from (f"{name}({given.arg}=)" for given in node.keywords if given.arg not in known)

    source = "".join(file.read_text() for file in (SITE / "megatron/bridge/training").rglob("*.py"))
    printed = [
        " iteration {:8d}/{:8d} |",
        "elapsed time per iteration (ms): ",
        "learning rate: ",
        "grad norm: ",
        "lm loss",
    ]
    printed += [
        "validation loss at ",
        "save-checkpoint",
        "iter_{:07d}",
        "run_config.yaml",
        "latest_checkpointed_iteration.txt",
    ]
    yield from (text for text in printed if text not in source)


print("unknown:", *faults(sys.argv[1], sys.argv[2:]))
