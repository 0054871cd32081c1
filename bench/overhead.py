"""The loop of small_gpt.py under Memstep and its peers, as ratios to the plain loop. Needs only Python and PyTorch.

Usage: overhead.py [--probe dist/memstep.pyz] [--steps N] [--rounds N]. Prints a JSON object a line.
"""

import argparse
import importlib.util
import json
import re
import statistics
import subprocess
import sys
import tempfile
import time
import zipapp
from pathlib import Path

HERE = Path(__file__).resolve().parent
WORKLOAD = str(HERE / "small_gpt.py")
SCALENE_STEPS = "20"  # The usual number takes it ten minutes.


def run_under_peer(peer: str, steps: int) -> None:
    import small_gpt
    import torch

    if peer == "memlab":
        from pytorch_memlab import LineProfiler

        with LineProfiler(small_gpt.train, small_gpt.Model.forward, small_gpt.Block.forward):
            small_gpt.train(steps)
        return
    torch.cuda.memory._record_memory_history(stacks="python", max_entries=1_000_000)
    small_gpt.train(steps)
    started = time.perf_counter()
    torch.cuda.memory._snapshot()
    print(f"snapshot seconds: {time.perf_counter() - started:.4f}")


def commands(probe: str, steps: str, on_cuda: bool) -> dict[str, list[str]]:
    chosen = {
        "Memstep": [probe, "--out", "run.memstep", WORKLOAD, steps],
        "Memstep, every line": [probe, "--out", "run.memstep", "--every-line", WORKLOAD, steps],
    }
    if on_cuda:
        chosen["PyTorch's allocation history"] = [__file__, "--steps", steps, "--peer", "history"]
    if on_cuda and importlib.util.find_spec("pytorch_memlab"):
        chosen["pytorch_memlab's LineProfiler"] = [__file__, "--steps", steps, "--peer", "memlab"]
    if importlib.util.find_spec("scalene"):
        chosen["Scalene"] = ["-m", "scalene", "run", WORKLOAD, "---", SCALENE_STEPS]
    return chosen


def measure(arguments: list[str], folder: str) -> dict[str, str]:
    done = subprocess.run([sys.executable, *arguments], cwd=folder, capture_output=True, text=True, timeout=900)
    return dict(re.findall(r"^(loop seconds|snapshot seconds|final loss): (\S+)", done.stdout, re.MULTILINE))


def compare(options: argparse.Namespace, folder: str) -> None:
    import torch

    probe = options.probe or f"{folder}/memstep.pyz"
    if not options.probe:
        zipapp.create_archive(HERE.parent / "src/probe", probe)
    plain: list[str] = []
    for name, arguments in commands(probe, str(options.steps), torch.cuda.is_available()).items():
        steps = SCALENE_STEPS if name == "Scalene" else str(options.steps)
        if plain != [WORKLOAD, steps]:
            plain = [WORKLOAD, steps]
            before = measure(plain, folder)
        pairs = []
        for _ in range(options.rounds if name == "Memstep" else 1):
            result, after = measure(arguments, folder), measure(plain, folder)
            # The plain runs on either side cancel a machine's drift.
            base = statistics.mean(float(each["loop seconds"]) for each in (before, after))
            before = after
            if result:
                pairs.append((float(result["loop seconds"]), base))
        if not pairs:
            print(json.dumps({"name": name}), flush=True)
            continue
        seconds, base = sorted(pairs, key=lambda pair: pair[0] / pair[1])[len(pairs) // 2]
        row = {"name": name, "seconds": seconds, "plain": base, "sameLoss": result["final loss"] == after["final loss"]}
        print(json.dumps(row), flush=True)
        if "snapshot seconds" in result:
            total = seconds + float(result["snapshot seconds"])
            print(json.dumps(row | {"name": f"{name}, with its snapshot", "seconds": total}), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--probe", type=lambda path: str(Path(path).resolve()))
    parser.add_argument("--steps", type=int, default=1000)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--peer", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.peer:
        run_under_peer(options.peer, options.steps)
        return
    with tempfile.TemporaryDirectory() as folder:
        compare(options, folder)


if __name__ == "__main__":
    main()
