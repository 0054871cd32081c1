"""Runs a script one top-level statement at a time, and prints each one's effect on memory as JSON."""

import ast
import json
import sys
from itertools import accumulate
from pathlib import Path

import torch

statements = ast.parse(Path(sys.argv[1]).read_text()).body
namespace = {"__name__": "__main__"}
rows = []


def execute(statement):
    exec(compile(ast.Module([statement], []), sys.argv[1], "exec"), namespace)


def times(event):
    unit = "ns" if hasattr(event, "start_ns") else "us"  # Before PyTorch 2.4.
    start = getattr(event, f"start_{unit}")()
    return start, start + getattr(event, f"duration_{unit}")()


if torch.cuda.is_available():
    torch.cuda.init()
    devices = range(torch.cuda.device_count())
    for statement in statements:
        before = [torch.cuda.memory_allocated(index) for index in devices]
        for index in devices:
            torch.cuda.reset_peak_memory_stats(index)
        execute(statement)
        for index in devices:
            delta, peak = torch.cuda.memory_allocated(index) - before[index], torch.cuda.max_memory_allocated(index)
            rows.append({"line": statement.lineno, "device": f"cuda:{index}", "deltaBytes": delta, "peakBytes": peak})
else:
    with torch.profiler.profile(profile_memory=True) as profile:
        for statement in statements:
            with torch.profiler.record_function(f"line {statement.lineno}"):
                execute(statement)
    events = profile.profiler.kineto_results.events()
    changes = sorted((e for e in events if e.name() == "[memory]"), key=times)
    for span in events:
        if span.name().startswith("line "):
            start, end = times(span)
            before = sum(e.nbytes() for e in changes if times(e)[0] < start)
            levels = list(accumulate((e.nbytes() for e in changes if start <= times(e)[0] <= end), initial=before))
            figures = {"deltaBytes": levels[-1] - before, "peakBytes": max(levels)}
            rows.append({"line": int(span.name()[5:]), "device": "cpu", **figures})
print(json.dumps(rows))
