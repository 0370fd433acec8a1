"""Trains a Qwen3 model from random weights: train.py ATTEMPT_FOLDER.

The job talks to no server. It reads job.json in that folder, appends to progress.jsonl there, and
keeps checkpoints and the exported model in the training's folder. On SIGTERM it saves and exits.
"""

import json
import math
import shutil
import signal
import sys
import threading
import time
from pathlib import Path
from typing import Any

import checkpoints
import numpy as np
import qwen
import torch
from data import Blend, Tokens, held_out_windows
from numpy.typing import NDArray

VALIDATION_TOKENS = 16_384  # per corpus and pass, or a global batch if that is more
DIVERGED = 3  # the exit status that tells train-launch not to try again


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
    def __init__(self, attempt: Path) -> None:
        self.job = job = json.loads((attempt / "job.json").read_text())
        self.training = training = job["training"]
        self.folder = Path(job["folder"])
        self.progress = attempt / "progress.jsonl"

        def tokens(prefixes: list[str]) -> Tokens:
            return Tokens([Path(job["data"]) / prefix for prefix in prefixes])

        corpora = job["corpora"]
        shares = [c["share"] for c in corpora]
        self.blend = Blend([tokens(c["train"]) for c in corpora], shares, training["seq_len"], training["seed"])
        self.held_out = [(c["share"], tokens(c["validation"])) for c in corpora if c["validation"]]

        self.on_gpu = torch.cuda.is_available()
        self.device = torch.device("cuda" if self.on_gpu else "cpu")
        torch.manual_seed(training["seed"])
        self.model = qwen.build(training["model"], training["seq_len"], job["eod_id"])
        torch.nn.Module.to(self.model, self.device)
        weights = list(self.model.parameters())
        self.optimizer = torch.optim.AdamW(
            [
                {"params": [w for w in weights if w.dim() > 1], "weight_decay": 0.1},
                {"params": [w for w in weights if w.dim() <= 1], "weight_decay": 0.0},
            ],
            betas=(0.9, 0.95),
            fused=True,
        )
        self.step = 0
        self.losses: dict[str, float] = {}  # the first and last, for the summary

    def report(self, kind: str, **fields: float | str) -> None:
        with self.progress.open("a") as progress:
            progress.write(json.dumps({"kind": kind, **fields}) + "\n")

    def note_loss(self, name: str, loss: float) -> None:
        if not math.isfinite(loss):
            print(f"the {name.replace('_', ' ')} is {loss} at step {self.step}; lower train.lr, or warm up for longer")
            sys.exit(DIVERGED)
        self.losses.setdefault(f"first_{name}", loss)
        self.losses[f"last_{name}"] = loss

    def loss(self, windows: NDArray[np.int64]) -> torch.Tensor:
        """Returns the mean loss of each id but the first, given those before it."""
        ids = torch.from_numpy(windows).to(self.device)
        with torch.autocast(self.device.type, torch.bfloat16, enabled=self.on_gpu):
            logits = self.model(input_ids=ids[:, :-1], use_cache=False).logits
        return torch.nn.functional.cross_entropy(logits.flatten(0, 1).float(), ids[:, 1:].flatten())

    def train_step(self) -> None:
        start = time.perf_counter()
        size, micro = self.training["global_batch"], self.job["micro_batch"]
        batch = self.blend.batch(self.step * size, size)
        data_wait = time.perf_counter() - start

        self.step += 1
        total = torch.zeros((), device=self.device)
        for first in range(0, size, micro):
            part = self.loss(batch[first : first + micro]) * micro / size
            torch.autograd.backward(part)
            total += part.detach()
        norm = torch.nn.utils.clip_grad_norm_(self.model.parameters(), 1.0).item()
        loss = total.item() if math.isfinite(norm) else math.nan
        self.note_loss("loss", loss)
        rate = learning_rate(self.step, self.training)
        for group in self.optimizer.param_groups:
            group["lr"] = rate
        self.optimizer.step()
        self.optimizer.zero_grad()
        if self.on_gpu:
            torch.cuda.synchronize()
        seconds = time.perf_counter() - start
        self.report(
            "step", step=self.step, loss=loss, lr=rate, grad_norm=norm, seconds=seconds, data_wait_seconds=data_wait
        )

    @torch.no_grad()
    def validate(self) -> None:
        """Reports the loss on the same held-out windows each time, weighted as the blend is."""
        seq_len = self.training["seq_len"]
        most = max(VALIDATION_TOKENS // seq_len, self.training["global_batch"])
        total = weight = 0.0
        for share, tokens in self.held_out:
            if windows := list(held_out_windows(tokens, seq_len, most)):
                losses = [self.loss(window[None]).item() for window in windows]
                total += share * float(np.average(losses, weights=[len(window) - 1 for window in windows]))
                weight += share
        if weight:
            self.note_loss("validation_loss", total / weight)
            self.report("validation", step=self.step, loss=total / weight)

    def save(self) -> None:
        start = time.perf_counter()
        state = {"model": self.model.state_dict(), "optimizer": self.optimizer.state_dict(), "losses": self.losses}
        size = checkpoints.save(self.folder / "checkpoints", self.step, state)
        self.report("checkpoint", step=self.step, bytes=size, seconds=time.perf_counter() - start)

    def resume(self) -> None:
        if state := checkpoints.load_latest(self.folder / "checkpoints"):
            self.model.load_state_dict(state["model"])
            self.optimizer.load_state_dict(state["optimizer"])
            self.step, self.losses = state["step"], state["losses"]

    def export(self) -> None:
        partial = self.folder / "export.partial"
        shutil.rmtree(partial, ignore_errors=True)
        qwen.export(self.model, Path(self.job["tokenizer"]), self.job["eod"], partial / "model")
        parameters = sum(weight.numel() for weight in self.model.parameters())
        summary = {"steps": self.step, "attempts": self.job["attempt"], "parameters": parameters, **self.losses}
        (partial / "summary.json").write_text(json.dumps(summary))
        checkpoints.publish(partial, self.folder / "export")

    def run(self, stop: threading.Event) -> None:
        self.resume()
        device = torch.cuda.get_device_name() if self.on_gpu else "cpu"
        self.report("start", step=self.step, device=device, precision="bf16-mixed" if self.on_gpu else "fp32")
        if self.step == 0:
            self.validate()
        while self.step < self.training["steps"]:
            self.train_step()
            due = self.step % self.job["checkpoint_every"] == 0 or self.step == self.training["steps"]
            if due:
                self.validate()
            stopping = stop.is_set()
            if due or stopping:
                self.save()
            if stopping:
                sys.exit(f"stopped by a signal at step {self.step}")
        self.export()


def main() -> None:
    trainer = Trainer(Path(sys.argv[1]))
    stop = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: stop.set())
    trainer.run(stop)


if __name__ == "__main__":
    main()
