"""Steers pydevd from inside the program."""

import sys
import threading
from collections.abc import Callable
from types import FrameType, TracebackType
from typing import Any

from ...runtime import hooks, imports
from ...runtime.records import Record
from ...runtime.tracing import resume_tracing, suspend_tracing, thread_state
from .fast_tracing import NO_STEP

_CAUGHT_EXCEPTION = 137  # pydevd's CMD_STEP_CAUGHT_EXCEPTION


class Stopper:
    """Stops the program from within a site, where the debugger's own line event has already gone by."""

    def __init__(self) -> None:
        self._shown: tuple[int, int] | None = None
        self.cause: Record | None = None
        """Why the program is stopped, while it is stopped here."""
        imports.when_defined("_pydevd_bundle.pydevd_frame_utils", "create_frames_list_from_frame", self._hook)

    def _hook(self, frame_utils: Any) -> None:
        def list_frames(plain_list: Callable[[FrameType], Any], frame: FrameType) -> Any:
            frames = plain_list(frame)
            if self._shown and self._shown[0] == id(frame):
                frames.frame_id_to_lineno[id(frame)] = self._shown[1]
            return frames

        hooks.DEBUGGER_VIEWS.wrap(frame_utils, "create_frames_list_from_frame", list_frames)

    def stop(self, frame: FrameType, cause: Record, line: int | None = None) -> bool:
        """Shows `frame` at `line`, and returns once it is resumed: True for a step, and False for a continue."""
        pydevd: Any = sys.modules["pydevd"]
        py_db, thread = pydevd.get_global_debugger(), threading.current_thread()
        info = pydevd.set_additional_thread_info(thread)
        self._shown, self.cause = (id(frame), line) if line else None, cause
        # As within a trace function, where pydevd expects to be when it waits.
        info.is_tracing += 1
        suspend_tracing(state := thread_state())
        try:
            py_db.set_suspend(thread, pydevd.CMD_SET_BREAK, suspend_other_threads=True)
            py_db.do_wait_suspend(thread, frame, "line", None)
            if pydevd.PYDEVD_USE_SYS_MONITORING:
                pydevd.pydevd_sys_monitoring.restart_events()
        finally:
            resume_tracing(state)
            info.is_tracing -= 1
            self._shown = self.cause = None
        return bool(info.pydev_step_cmd != NO_STEP)


def start_debugger_thread(work: Callable[[], None]) -> None:
    """Marked as pydevd marks its own, which it neither shows nor stops."""
    thread = threading.Thread(target=work, name="memstep", daemon=True)
    vars(thread).update(is_pydev_daemon_thread=True, pydev_do_not_trace=True)
    thread.start()


def stop_at_exception(frame: FrameType, error: BaseException, traceback: TracebackType | None) -> None:
    """As pydevd stops for "Raised Exceptions". It must be called from a trace function, or a monitoring one."""
    pydevd: Any = sys.modules["pydevd"]
    py_db, thread = pydevd.get_global_debugger(), threading.current_thread()
    info, details = pydevd.set_additional_thread_info(thread), (type(error), error, traceback)
    info.is_tracing += 1
    try:
        with pydevd.exception_on_frame(frame, details):
            py_db.send_caught_exception_stack(thread, details, id(frame))
            py_db.set_suspend(thread, _CAUGHT_EXCEPTION)
            py_db.do_wait_suspend(thread, frame, "exception", details, "HANDLED")
    finally:
        py_db.send_caught_exception_stack_proceeded(thread)
        info.is_tracing -= 1


class _Breakpoints(dict[str, Any]):
    """pydevd's tracers ask with `get`, and its editing of breakpoints does not."""

    muted = False

    def get(self, file: str, default: Any = None) -> Any:
        return default if self.muted else super().get(file, default)


def mute_breakpoints(muted: bool) -> None:
    py_db = sys.modules["pydevd"].get_global_debugger()
    if not isinstance(py_db.breakpoints, _Breakpoints):
        hooks.DEBUGGER_STOPS.replace(py_db, "breakpoints", _Breakpoints(py_db.breakpoints))
    py_db.breakpoints.muted = muted
    py_db.on_breakpoints_changed()


def keep_script_name(typed: str, runner: Any) -> None:
    """pydevd's runpy puts the script's whole path in `sys.argv[0]`."""
    hooks.DEBUGGER_ARGUMENTS.wrap(runner._ModifiedArgv0, "__init__", lambda plain, context, _: plain(context, typed))
