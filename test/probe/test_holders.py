import subprocess
import sys
from pathlib import Path


def test_a_large_heap_and_a_deep_graph_give_their_holders_and_are_then_freed_safely():
    script = Path(__file__).parents[2] / "bench/holders.py"
    done = subprocess.run([sys.executable, script], capture_output=True, text=True, timeout=200)
    assert done.returncode == 0, done.stderr
