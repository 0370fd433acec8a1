"""Changes what happens around the steps of Megatron-Bridge's training loop."""

from typing import Any

from job import Job
from megatron.bridge.training import train as loop
from megatron.bridge.training.callbacks import Callback


def finish_skipped_steps() -> None:
    """Has a skipped step pass over its batch, and then end as any other step does.

    Megatron-Bridge goes straight on to the next step, and so misses a checkpoint that is due, even the last one.
    """
    train_step = loop.train_step

    def train_or_skip(
        forward: Any, data: Any, model: Any, optimizer: Any, scheduler: Any, state: Any, groups: Any, *rest: Any
    ) -> Any:
        if state.train_state.step + 1 not in state.cfg.train.iterations_to_skip:
            return train_step(forward, data, model, optimizer, scheduler, state, groups, *rest)
        loop._dummy_train_step(state, data, groups)
        scheduler.step(increment=state.cfg.train.global_batch_size)
        # There is no loss, the step counts as skipped, and nothing is asked of the loop or measured.
        return {}, 1, False, False, 0, None, None, None

    loop.train_step = train_or_skip
    loop._should_skip_and_handle_iteration = lambda *_: False


class Rehearsal(Callback):  # type: ignore[misc]
    """Waits for the signal where a rehearsal is to be stopped."""

    def __init__(self, job: Job) -> None:
        self.job = job

    def on_train_step_start(self, context: Any) -> None:
        state = context.state
        self.job.await_rehearsed_stop(state.train_state.step, lambda: any(state.signal_handler.signals_received()))
