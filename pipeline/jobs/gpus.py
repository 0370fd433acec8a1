"""Checks that a job has the GPU that it asked for."""

import os
import socket

import torch


def require(index: int) -> None:
    """Fails with the node's name and the reason, so that a job never goes on, very slowly, on the CPU."""
    try:
        torch.cuda.get_device_properties(index)
    except (RuntimeError, AssertionError) as error:
        node = os.environ.get("SLURMD_NODENAME", socket.gethostname())
        raise SystemExit(f"node {node} has no usable GPU {index}: {' '.join(str(error).split())}") from None
