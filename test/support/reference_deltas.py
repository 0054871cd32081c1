"""Runs a script one top-level statement at a time, and prints each one's effect on memory as JSON."""

import ast
import json
import sys
from pathlib import Path

import torch

statements = ast.parse(Path(sys.argv[1]).read_text()).body
namespace = {"__name__": "__main__"}
rows = []


def execute(statement):
    exec(compile(ast.Module([statement], []), sys.argv[1], "exec"), namespace)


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
    for span in events:
        if span.name().startswith("line "):
            inside = [e for e in events if e.name() == "[memory]" and span.start_ns() <= e.start_ns() <= span.end_ns()]
            rows.append({"line": int(span.name()[5:]), "device": "cpu", "deltaBytes": sum(e.nbytes() for e in inside)})
print(json.dumps(rows))
