"""Runs small_gpt.py's loop on one core, at the same time as another process.

Usage: timed_loop.py FOLDER STEPS [memlab|history]
"""

import os
import sys
import time
from pathlib import Path

import small_gpt
import torch
import torch._dynamo  # The optimizer would import it within the timing.


def wait_for_the_other_process(folder: Path) -> None:
    (folder / f"{os.getpid()}.ready").touch()
    deadline = time.monotonic() + 120
    while len(list(folder.glob("*.ready"))) < 2 and time.monotonic() < deadline:
        time.sleep(0.01)


def main(folder: str, steps: str, peer: str = "") -> None:
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    torch.ones(1, device="cuda" if torch.cuda.is_available() else "cpu")
    if peer == "memlab":
        from pytorch_memlab import LineProfiler

        LineProfiler(small_gpt.train, small_gpt.Model.forward, small_gpt.Block.forward).enable()
    if peer == "history":
        torch.cuda.memory._record_memory_history(stacks="python", max_entries=1_000_000)
    wait_for_the_other_process(Path(folder))
    started = time.process_time()
    small_gpt.train(int(steps))
    print(f"processor seconds: {time.process_time() - started:.4f}")
    if peer == "history":
        torch.cuda.memory._snapshot()
        print(f"with snapshot: {time.process_time() - started:.4f}")


main(*sys.argv[1:])
