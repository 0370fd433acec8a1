import os
import shutil
from pathlib import Path


def pretrain(config, forward_step_func):
    prefixes, shares = config.dataset.blend_per_split[0]
    assert all(Path(prefix + ".idx").exists() for prefix in prefixes)
    if int(os.environ["RANK"]) < int(os.environ["WORLD_SIZE"]) - 1:
        return
    timeout = config.dist.distributed_timeout_minutes
    print(f"clip_grad {config.optimizer.clip_grad}, timeout {timeout} minutes, shares {sum(shares):.3f}")
    checkpoint, last = config.checkpoint, config.train.train_iters
    first = int(Path(checkpoint.load, "weights").read_text()) + 1 if checkpoint.load else 1
    for step in range(first, last + 1):
        print(
            f" [2026-12-25 02:00:00] iteration {step:8d}/{last:8d} | elapsed time per iteration (ms): 412.5 |"
            f" learning rate: 1.500000E-05 | lm loss: {10 - step:.6E} | grad norm: 1.234 |"
        )
        if step % checkpoint.save_interval == 0:
            save(Path(checkpoint.save), step, checkpoint.most_recent_k)
        if step == int(os.environ["STAND_IN_EXITS_AT"]):
            return


def save(folder, step, keep):
    path = folder / f"iter_{step:07d}"
    path.mkdir(parents=True)
    (path / "weights").write_text(str(step))
    (folder / "latest_checkpointed_iteration.txt").write_text(str(step))
    (path / "run_config.yaml").write_text("model: {}")
    for old in sorted(folder.glob("iter_*"))[:-keep]:
        shutil.rmtree(old)
    print("    save-checkpoint ................................: (1400.00, 1500.00)")
