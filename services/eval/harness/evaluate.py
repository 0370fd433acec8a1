"""Evaluates one model as job.json in the working directory says, and writes a file there for each part."""

import contextlib
import json
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean
from typing import Any

import gpus
import lm_eval
import torch
from lm_eval.models.huggingface import HFLM
from tasks import data_sets, find

NEW_TOKENS = 48


def write(path: Path, value: object) -> None:
    partial = path.with_suffix(".partial")
    partial.write_text(json.dumps(value, indent=1, default=float))
    partial.replace(path)


def chances(output: Any) -> dict[str, float]:
    """Returns what guessing would score on each task or group that is all multiple choice."""

    def leaves(name: str) -> Iterator[str]:
        if name in output["samples"]:
            yield name
        else:
            for part in output["group_subtasks"].get(name, []):
                yield from leaves(part)

    def guesses(task: str) -> list[float]:
        metrics = [metric["metric"] for metric in output["configs"][task].get("metric_list", [])]
        per_choice = 2 if "acc_mutual_info" in metrics else 1
        return [per_choice / len(sample["arguments"]) for sample in output["samples"][task]]

    found = {}
    for name in output["results"]:
        tasks = list(leaves(name))
        if tasks and all(output["configs"][task]["output_type"] == "multiple_choice" for task in tasks):
            found[name] = fmean(guess for task in tasks for guess in guesses(task))
    return found


def generate(harness: Any, prompt: str) -> dict[str, str]:
    inputs = harness.tokenizer(prompt, return_tensors="pt", return_token_type_ids=False).to(harness.device)
    ids = harness.model.generate(**inputs, max_new_tokens=NEW_TOKENS, do_sample=False)[0]
    return {
        "prompt": prompt,
        "text": harness.tokenizer.decode(ids[inputs["input_ids"].shape[1] :], skip_special_tokens=True),
    }


def main() -> None:
    folder = Path.cwd()
    job = json.loads((folder / "job.json").read_text())
    if job["needs_gpu"]:
        gpus.require(0)
    device = "cuda" if job["gpu"] and torch.cuda.is_available() else "cpu"
    harness = HFLM(job["model"], revision=job["revision"], device=device, batch_size=4)
    if job["prompts"]:
        write(folder / "generations.json", [generate(harness, prompt) for prompt in job["prompts"]])
    # Local tasks name their data relative to their folder.
    with contextlib.chdir(job["include"] or folder), data_sets(job["downloads"]):
        manager = find(job["tasks"], job["include"])
        for shots in job["shots"]:
            output: Any = lm_eval.simple_evaluate(
                harness, tasks=job["tasks"], num_fewshot=shots, limit=job["limit"] or None, task_manager=manager
            )
            parts = {"results": output["results"], "n-shot": output["n-shot"], "chance": chances(output)}
            write(folder / f"shots-{shots}.json", parts)
    (folder / "finished").touch()


if __name__ == "__main__":
    main()
