"""Trains for ever, beside whatever the arguments name. Each way to act on its end leaves a file."""
import atexit
import itertools
import os
import signal
import subprocess
import sys
from multiprocessing import shared_memory
from pathlib import Path

import torch

WAITS = "trap 'touch helper-acted; exit' TERM HUP INT; while :; do sleep 0.1; done"


def start(script, **options):
    return subprocess.Popen(["sh", "-c", script], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **options)


if "helpers" in sys.argv:
    bare = {name: os.environ[name] for name in ("PATH", "TMPDIR")}
    helpers = [start(WAITS, start_new_session=True, env=bare)]
    start(f"({WAITS}) &", env=bare).wait()  # An orphan.
    start(f"({WAITS}) &", start_new_session=True).wait()  # A daemon.
if "uploader" in sys.argv:
    uploader = start("cat; touch uploaded", stdin=subprocess.PIPE, start_new_session=True)
if "handlers" in sys.argv:
    atexit.register(Path("atexit-acted").touch)
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGCONT, signal.SIGCHLD):
        signal.signal(number, lambda number, _: Path(f"signal-{number}-acted").touch())
if "shared" in sys.argv:
    block = shared_memory.SharedMemory(create=True, size=4096)
    print("shared:", block.name)

weight = torch.zeros(64, requires_grad=True)
batches = torch.utils.data.DataLoader(range(10**9), num_workers=2) if "loader" in sys.argv else itertools.count()
for batch in batches:
    print("begun")
    (weight - 1).pow(2).sum().backward()
    print("done")
