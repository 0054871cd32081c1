"""The probe with no Node, as on a cluster. On a GPU this checks the CUDA path."""

import json
import subprocess
import sys
import zipapp
from pathlib import Path

ROOT = Path(__file__).parents[2]


def output_of(*arguments):
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True, timeout=200, check=True).stdout


def test_recorded_lines_equal_pytorchs_own_figures(tmp_path):
    probe, out, script = tmp_path / "memstep.pyz", tmp_path / "run.memstep", ROOT / "test/programs/operations.py"
    zipapp.create_archive(ROOT / "src/probe", probe)
    output_of(probe, "--out", out, script)
    entries = [json.loads(line) for line in out.read_text().splitlines()]
    lines = [line for entry in entries if entry["type"] == "lineTotals" for line in entry["lines"]]
    recorded = {(line["line"], line["device"]): line["netBytes"] for line in lines}
    reference = json.loads(output_of(ROOT / "test/support/reference_deltas.py", script).splitlines()[-1])
    expected = {(row["line"], row["device"]): row["deltaBytes"] for row in reference}
    assert sum(map(bool, expected.values())) >= 10
    assert {key: recorded.get(key, 0) for key in expected} == expected
    assert [entries[0]["type"], entries[-1]["type"]] == ["start", "end"]
