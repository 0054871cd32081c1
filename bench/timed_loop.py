"""Runs small_gpt.py's loop on one core, at the same time as another process.

Usage: timed_loop.py FOLDER STEPS [memlab|history]
"""

import sys
import time
from pathlib import Path

import small_gpt
import torch
import torch._dynamo  # The optimizer would import it within the timing.
from meeting import meet_on_one_core


def main(folder: str, steps: str, peer: str = "") -> None:
    torch.ones(1, device="cuda" if torch.cuda.is_available() else "cpu")
    if peer == "memlab":
        from pytorch_memlab import LineProfiler

        LineProfiler(small_gpt.train, small_gpt.Model.forward, small_gpt.Block.forward).enable()
    if peer == "history":
        torch.cuda.memory._record_memory_history(stacks="python", max_entries=1_000_000)
    meet_on_one_core(Path(folder))
    started = time.process_time()
    small_gpt.train(int(steps))
    print(f"processor seconds: {time.process_time() - started:.4f}")
    if peer == "history":
        torch.cuda.memory._snapshot()
        print(f"with snapshot: {time.process_time() - started:.4f}")


main(*sys.argv[1:])
