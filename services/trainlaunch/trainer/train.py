"""Trains a Qwen3 model from random weights, as one rank of a job.

The job talks to no server. It reads job.json in the working directory, appends to progress.jsonl there, and
keeps checkpoints and exported models in the training's folder. On SIGTERM it saves, and exits with 0.
"""

import contextlib
import math
import signal
import sys
import threading
import time
from pathlib import Path
from typing import Any

import checkpoints
import numpy as np
import qwen
import ranks
import torch
import torch.distributed as dist
from data import Blend, Tokens, held_out_windows
from job import Job
from numpy.typing import NDArray
from torch.distributed.optim import ZeroRedundancyOptimizer
from torch.nn.parallel import DistributedDataParallel

VALIDATION_TOKENS = 16_384  # per corpus and pass, or a global batch if that is more
SAVE_NOW = Path("checkpoint-now")  # how train-launch asks for an early checkpoint


def learning_rate(step: int, training: dict[str, Any]) -> float:
    """Rises linearly to lr, then follows a cosine to min_lr at the last step. Steps count from 1."""
    peak: float = training["lr"]
    floor: float = training["min_lr"]
    warmup: int = training["warmup_steps"]
    if step <= warmup:
        return peak * step / warmup
    done = (step - warmup) / (training["steps"] - warmup)
    return floor + (peak - floor) * (1 + math.cos(math.pi * done)) / 2


class Trainer:
    def __init__(self, job: Job, stop: threading.Event) -> None:
        self.job, self.stop = job, stop
        self.training = training = job.settings["training"]
        self.device = ranks.join(job)
        self.on_gpu = self.device.type == "cuda"

        def tokens(prefixes: list[str]) -> Tokens:
            return Tokens([job.data / prefix for prefix in prefixes])

        corpora = job.file["corpora"]
        shares = [c["share"] for c in corpora]
        self.blend = Blend([tokens(c["train"]) for c in corpora], shares, training["seq_len"], training["seed"])
        self.held_out = [(c["share"], tokens(c["validation"])) for c in corpora if c["validation"]]

        torch.manual_seed(training["seed"])
        self.model = qwen.build(job.base)
        torch.nn.Module.to(self.model, self.device)
        self.parallel = DistributedDataParallel(self.model, broadcast_buffers=False, gradient_as_bucket_view=True)
        self.names = {weight: name for name, weight in self.model.named_parameters()}
        groups = [
            {"params": [w for w in self.names if w.dim() > 1], "weight_decay": 0.1},
            {"params": [w for w in self.names if w.dim() <= 1], "weight_decay": 0.0},
        ]
        self.optimizer = ZeroRedundancyOptimizer(groups, torch.optim.AdamW, betas=(0.9, 0.95), fused=True)
        self.nodes = ranks.gather(job.node)
        self.skip = set(job.file["course"].get("skip", []))
        self.step = 0
        self.losses: dict[str, float] = {}  # the first and last, for the summary

    def note_loss(self, name: str, loss: float) -> None:
        if not math.isfinite(loss):
            sys.exit(f"the {name.replace('_', ' ')} is {loss} at step {self.step}")
        self.losses.setdefault(f"first_{name}", loss)
        self.losses[f"last_{name}"] = loss

    def loss(self, model: torch.nn.Module, windows: NDArray[np.int64]) -> torch.Tensor:
        """Returns the mean loss of each id but the first, given those before it."""
        ids = torch.from_numpy(windows).to(self.device)
        with torch.autocast(self.device.type, torch.bfloat16, enabled=self.on_gpu):
            logits = model(input_ids=ids[:, :-1], use_cache=False).logits
        return torch.nn.functional.cross_entropy(logits.flatten(0, 1).float(), ids[:, 1:].flatten())

    def clock(self) -> Any:
        """Returns a mark whose distance from another can be read once the GPU has caught up."""
        if not self.on_gpu:
            return time.perf_counter()
        mark = torch.cuda.Event(enable_timing=True)
        mark.record()
        return mark

    def accumulate(self, batch: NDArray[np.int64]) -> tuple[float, float]:
        """Returns this rank's loss, and the seconds of its forward passes."""
        micro = self.job.settings["micro_batch"]
        own, marks = torch.zeros((), device=self.device), []
        for first in range(0, len(batch), micro):
            with self.parallel.no_sync() if first + micro < len(batch) else contextlib.nullcontext():
                start = self.clock()
                part = self.loss(self.parallel, batch[first : first + micro]) * micro / len(batch)
                marks.append((start, self.clock()))
                torch.autograd.backward(part)
            own += part.detach()
        return own.item(), sum(a.elapsed_time(b) / 1000 if self.on_gpu else b - a for a, b in marks)

    def train_step(self) -> tuple[bool, bool]:
        """Returns whether to stop, and whether to save. A step has the same samples on any number of ranks."""
        self.step += 1
        if self.step in self.skip:
            return False, False
        start = time.perf_counter()
        size = self.training["global_batch"] // self.job.ranks
        batch = self.blend.batch(((self.step - 1) * self.job.ranks + self.job.rank) * size, size)
        data_wait = time.perf_counter() - start

        own = self.accumulate(batch)
        norm = torch.nn.utils.clip_grad_norm_(self.model.parameters(), 1.0).item()
        asked = self.job.rank == 0 and SAVE_NOW.exists()
        losses, forward, waits, stops, asks = ranks.table(
            *own, data_wait, self.stop.is_set(), asked, device=self.device
        )
        loss = losses.mean().item() if math.isfinite(norm) else math.nan
        self.note_loss("loss", loss)
        rate = learning_rate(self.step, self.training)
        for group in self.optimizer.param_groups:
            group["lr"] = rate
        self.optimizer.step()
        self.optimizer.zero_grad()
        if self.on_gpu:
            torch.cuda.synchronize()
        self.job.report(
            "step",
            step=self.step,
            loss=loss,
            lr=rate,
            grad_norm=norm,
            seconds=time.perf_counter() - start,
            data_wait_seconds=waits.max().item(),
            forward_seconds=forward.median().item(),
            slowest_seconds=forward.max().item(),
            slowest_node=self.nodes[int(forward.argmax())],
        )
        if self.job.rank == 0:
            print(f"step {self.step}, loss: {loss:.4f}")
        if asked:
            SAVE_NOW.unlink()
        return bool(stops.any()), bool(asks.any())

    @torch.no_grad()
    def validate(self) -> None:
        """Reports the loss on the same held-out windows each time, weighted as the blend is."""
        seq_len = self.training["seq_len"]
        most = max(VALIDATION_TOKENS // seq_len, self.training["global_batch"])
        total = weight = 0.0
        for share, tokens in self.held_out:
            own = list(held_out_windows(tokens, seq_len, most))[self.job.rank :: self.job.ranks]
            summed = sum(self.loss(self.model, window[None]).item() * (len(window) - 1) for window in own)
            sums = ranks.table(summed, sum(len(window) - 1 for window in own), device=self.device)
            summed, count = sums.sum(1).tolist()
            if count:
                total, weight = total + share * summed / count, weight + share
        if weight:
            self.note_loss("validation_loss", total / weight)
            self.job.report("validation", step=self.step, loss=total / weight)

    def save(self) -> None:
        start = time.perf_counter()
        shard = {self.names[weight]: state for weight, state in self.optimizer.optim.state.items()}
        parts: dict[str, Any] = {f"optimizer-{self.job.rank:05d}.pt": shard}
        if self.job.rank == self.job.ranks - 1:  # the first has the largest part of the optimizer
            parts["model.pt"] = self.model.state_dict()
        keep = self.job.settings["keep_checkpoints"]
        size = checkpoints.save(self.job.folder / "checkpoints", self.step, parts, self.losses, keep)
        self.job.report("checkpoint", step=self.step, bytes=size, seconds=time.perf_counter() - start)

    def resume(self) -> None:
        path, passed = checkpoints.latest(self.job.folder / "checkpoints")
        for note in passed:
            self.job.report("note", note=note)
        if path:
            manifest, model, optimizer = checkpoints.load(path)
            self.model.load_state_dict(model)
            local = self.optimizer.optim
            for weight in (weight for group in local.param_groups for weight in group["params"]):
                state = optimizer.get(self.names[weight], {})  # there is none if every step so far was skipped
                local.state[weight] = {key: value.to(self.device, copy=True) for key, value in state.items()}
            self.step, self.losses = manifest["step"], manifest["losses"]

    def export(self, folder: str) -> None:
        if self.job.rank == 0:
            parameters = sum(weight.numel() for weight in self.names)
            summary = {"steps": self.step, "parameters": parameters, **self.losses}
            qwen.export(self.model.save_pretrained, self.job.base, self.job.folder / folder, summary)

    def snapshot(self) -> None:
        name = self.job.file["snapshots"].get(str(self.step), f"step-{self.step}")
        try:
            self.export(f"snapshots/{name}/export")
        except Exception as error:  # such as a full disk; no evaluation is worth the job
            self.job.report("note", note=f"step {self.step} cannot be evaluated: {error!r}")

    def run(self) -> None:
        self.resume()
        device = torch.cuda.get_device_name() if self.on_gpu else "cpu"
        self.job.report_start(self.step, device, "bf16-mixed" if self.on_gpu else "fp32")
        if self.step == 0:
            self.validate()
        last, snapshot_every = self.training["steps"], self.job.settings.get("snapshot_every")
        while self.step < last:
            self.job.await_rehearsed_stop(self.step, self.stop.is_set)
            stopping, asked = self.train_step()
            due = self.step % self.job.settings["checkpoint_every"] == 0 or self.step == last
            if due:
                self.validate()
            if snapshot_every and self.step % snapshot_every == 0 and self.step < last:
                self.snapshot()  # first, so that no resume skips it
            if due or stopping or asked:
                self.save()
            if stopping and self.step < last:
                print(f"stopped by a signal at step {self.step}")
                return
        self.export("export")


def main() -> None:
    stop = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: stop.set())
    job = Job()
    job.allow_open_files(per_pair=1)
    Trainer(job, stop).run()
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
