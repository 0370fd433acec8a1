"""Sets a process up for Megatron-Bridge, which assumes more of its surroundings than a Slurm job gives."""

import logging
import os
import signal
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from multiprocessing import resource_tracker


def log_to_stdout() -> None:
    """Puts the line about a saved checkpoint, which is logged, in order with the steps, which are printed."""
    logging.basicConfig(level=logging.INFO, stream=sys.stdout, force=True)


@contextmanager
def locks_outside_home() -> Iterator[None]:
    """Gives Megatron-Bridge a folder for the lock that it takes to read a config. A job may have no writable home."""
    with tempfile.TemporaryDirectory() as folder:
        os.environ["MEGATRON_CONFIG_LOCK_DIR"] = folder
        yield
        del os.environ["MEGATRON_CONFIG_LOCK_DIR"]


def shield_children_from_sigterm() -> None:
    """Keeps Slurm's SIGTERM, which may go to every process of a job, from the processes that this one starts.

    The data loader's workers and the checkpoint writer's helper must live until the checkpoint is saved.
    """

    def exit_when_told_by(parent: int) -> None:
        while signal.sigwaitinfo({signal.SIGTERM}).si_pid != parent:
            pass
        os._exit(0)

    def obey_parent() -> None:
        threading.Thread(target=exit_when_told_by, args=(os.getppid(),), daemon=True).start()

    # A child inherits the blocked signals of the thread that starts it.
    # An idle thread, which has none blocked, takes the signal for this process.
    threading.Thread(target=threading.Event().wait, daemon=True).start()
    resource_tracker.ensure_running()  # starting it later would unblock the signal
    signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGTERM})
    # Python ends the workers with the same signal when it exits, and waits for them.
    os.register_at_fork(after_in_child=obey_parent)
