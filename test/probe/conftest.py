import os
import subprocess
import sys
from pathlib import Path

import pytest

PROBE = Path(__file__).parents[2] / "src/probe"


@pytest.fixture
def run_python(tmp_path):
    """Runs code in a fresh process that can import the probe, and returns what it prints."""

    def run(code):
        code = f"import sys; sys.path.insert(0, {str(PROBE)!r})\n{code}"
        env = {**os.environ, "PYTHONDONTWRITEBYTECODE": ""}
        done = subprocess.run(
            [sys.executable, "-c", code], cwd=tmp_path, env=env, capture_output=True, text=True, timeout=200
        )
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout.strip()

    return run


@pytest.fixture
def run_with_lines(run_python, tmp_path):
    """`driver` may import `program`, whose lines are followed."""

    def run(program, driver, follows=True):
        (tmp_path / "program.py").write_text(program)
        start = """
from memstep_probe.lines.following import follow_lines
from memstep_probe.lines.sites import Ear, Moment
from memstep_probe.runtime.usercode import UserCode
"""
        return run_python(start + "follow_lines(UserCode(), False)\n" * follows + driver)

    return run
