"""Starts the probe in any Python whose PYTHONPATH has this folder, then runs the sitecustomize that it hides."""

import importlib.machinery
import importlib.util
import json
import os
import sys
from contextlib import suppress


def _announce() -> None:
    """Makes a debugged program's record file at once. By its name the launcher knows if it dies while starting."""
    settings = json.loads(os.environ.get("MEMSTEP_PROBE", "{}"))
    if settings.get("mode") == "debug":
        with suppress(OSError):
            open(os.path.join(settings["folder"], f"{os.getpid()}.jsonl"), "ab").close()


def _start_probe() -> None:
    folder = os.path.dirname(os.path.abspath(__file__))
    try:
        _announce()
        if sys.version_info >= (3, 10):  # noqa: UP036 - a launcher may start an older Python
            from memstep_probe.start import start_from_environment

            start_from_environment()
    except Exception as error:
        print(f"Memstep could not start, and measures nothing in this process: {error!r}", file=sys.stderr)
    finally:
        sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != folder]


def _run_hidden_sitecustomize() -> None:
    spec = importlib.machinery.PathFinder.find_spec("sitecustomize")
    if spec and spec.loader:
        module = sys.modules["sitecustomize"] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)


_start_probe()
_run_hidden_sitecustomize()
