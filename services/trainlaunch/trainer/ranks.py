"""Joins the ranks of a job: over NCCL on GPUs, and otherwise over gloo."""

import os
import socket
from datetime import timedelta
from typing import Any

import torch
import torch.distributed as dist
from job import Job
from torch.distributed import TCPStore  # type: ignore[attr-defined]

LOOPBACK = "127.0.0.1"


def join(job: Job) -> torch.device:
    """Returns this rank's device."""
    gpus = job.settings["gpus_per_node"]
    if gpus > 0 and "slurm" in job.settings:
        job.require_gpu()
    on_gpu = gpus > 0 and torch.cuda.is_available()
    if gpus > 0 and not on_gpu and job.rank == 0:
        print("PyTorch sees no GPU, so this job trains on the CPU")
    device = torch.device("cuda", job.local_rank) if on_gpu else torch.device("cpu")
    if on_gpu:
        torch.cuda.set_device(device)

    address, port = os.environ["MASTER_ADDR"], int(os.environ["MASTER_PORT"])
    listener = None
    if address == LOOPBACK:  # all ranks are on this machine, so nothing need listen beyond it
        for library in ("GLOO", "NCCL"):
            os.environ.setdefault(f"{library}_SOCKET_IFNAME", "lo")
        if job.rank == 0:
            listener = socket.create_server((address, port)).detach()
    timeout = timedelta(seconds=job.settings["collective_timeout_seconds"])
    store = TCPStore(address, port, job.ranks, job.rank == 0, timeout, master_listen_fd=listener)
    dist.init_process_group(
        "nccl" if on_gpu else "gloo", store=store, rank=job.rank, world_size=job.ranks, timeout=timeout
    )
    return device


def table(*values: float | torch.Tensor, device: torch.device) -> torch.Tensor:
    """Returns a row for each value, with a column for each rank."""
    rows = torch.zeros(len(values), dist.get_world_size(), dtype=torch.float64, device=device)
    rows[:, dist.get_rank()] = torch.stack([torch.as_tensor(v, dtype=torch.float64, device=device) for v in values])
    dist.all_reduce(rows)
    return rows.cpu()


def gather(value: Any) -> list[Any]:
    """Gives every rank the values of all."""
    values = [None] * dist.get_world_size()
    dist.all_gather_object(values, value)
    return values
