"""Runs a module or a script for only as long as the nuruk process that started it lives.

Standard input is a pipe from that process. It closes however the process ends, kill -9 included.
"""

import gc
import os
import runpy
import signal
import sys
import threading


def die_with_parent(pipe: int) -> None:
    while os.read(pipe, 1):
        pass
    os.killpg(0, signal.SIGKILL)


def main() -> None:
    gc.set_threshold(50_000)  # at the usual 700, a fifth of the time to import PyTorch goes into collecting nothing
    threading.Thread(target=die_with_parent, args=(os.dup(0),), daemon=True).start()
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    sys.argv = sys.argv[1:]
    if sys.argv[0].endswith(".py"):
        sys.path.insert(0, os.path.dirname(sys.argv[0]))
        runpy.run_path(sys.argv[0], run_name="__main__")
    else:
        runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)


if __name__ == "__main__":
    main()
