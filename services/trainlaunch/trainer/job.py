"""What a rank knows of its job, and how the first one tells train-launch of its progress."""

import json
import os
import re
import socket
import time
from pathlib import Path
from typing import Any

RELEVANT = re.compile(
    r"(NCCL|TORCH|PYTORCH|CUDA|CUBLAS|CUDNN|NVIDIA|NVTE|GLOO|UCX|FI|OMP|MKL|SLURM|MASTER|LD|HF)_|PATH$|PYTHONPATH$"
)
SECRET = re.compile(r"(?i)TOKEN|SECRET|PASS|KEY|JWT|AUTH|CREDENTIAL")
URL_SECRET = re.compile(r"(?<=://)\S*@|\?\S*")  # a login, or a query


def number(*names: str, default: int) -> int:
    return next((int(os.environ[name]) for name in names if name in os.environ), default)


class Job:
    """job.json in the working directory, and this process's place among the ranks."""

    def __init__(self) -> None:
        self.file: dict[str, Any] = json.loads(Path("job.json").read_text())
        self.settings: dict[str, Any] = self.file["settings"]
        self.folder = Path(self.file["folder"])
        self.base = self.folder / "base"  # the model's config, and the tokenizer
        self.data = Path(self.file["data"])
        self.rank = number("RANK", "SLURM_PROCID", default=0)
        self.local_rank = number("LOCAL_RANK", "SLURM_LOCALID", default=0)
        self.ranks = number("WORLD_SIZE", "SLURM_NTASKS", default=1)
        os.environ.update(RANK=str(self.rank), LOCAL_RANK=str(self.local_rank), WORLD_SIZE=str(self.ranks))
        self.node = os.environ.get("SLURMD_NODENAME", socket.gethostname())
        print(f"rank {self.rank} is on {self.node}")  # for the diagnosis of a line that names only a rank

    def report(self, kind: str, **fields: object) -> None:
        if self.rank == 0:
            with open("progress.jsonl", "a") as progress:
                progress.write(json.dumps({"kind": kind, "time": time.time(), **fields}) + "\n")

    def report_start(self, step: int, device: str, precision: str) -> None:
        nodes = os.environ.get("SLURM_JOB_NODELIST", self.node)
        fields = {"nodes": nodes, "ranks": self.ranks, "environment": self.environment()}
        self.report("start", step=step, device=device, precision=precision, **fields)

    def environment(self) -> dict[str, str]:
        """Returns only variables that bear on training, since a secret may have any name."""
        return {
            name: URL_SECRET.sub("", os.fsencode(value).decode(errors="replace"))
            for name, value in os.environ.items()
            if (RELEVANT.match(name) or name in self.settings.get("env", {}))
            and not SECRET.search(name)
            and name not in self.settings.get("secrets", [])
        }
