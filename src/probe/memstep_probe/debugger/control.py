"""Steers pydevd from inside the program."""

import sys
from types import FrameType
from typing import Any


def pause_in(frame: FrameType) -> None:
    """The debugger stops before the next line that `frame` runs."""
    pydevd: Any = sys.modules["pydevd"]
    pydevd.settrace(suspend=True, trace_only_current_thread=True, stop_at_frame=frame)


class _Breakpoints(dict[str, Any]):
    """pydevd's tracers ask with `get`, and its editing of breakpoints does not."""

    muted = False

    def get(self, file: str, default: Any = None) -> Any:
        return default if self.muted else super().get(file, default)


def mute_breakpoints(muted: bool) -> None:
    py_db = sys.modules["pydevd"].get_global_debugger()
    if not isinstance(py_db.breakpoints, _Breakpoints):
        py_db.breakpoints = _Breakpoints(py_db.breakpoints)
    py_db.breakpoints.muted = muted
    py_db.on_breakpoints_changed()
