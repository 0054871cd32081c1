"""Makes the debugger let go of the program's frames and variables, which would keep their memory alive."""

import sys
import threading
from contextlib import suppress
from threading import get_ident
from types import CodeType, FrameType
from typing import Any

from ...lines import monitoring
from ...runtime import hooks
from ...runtime.frames import CAN_BE_SUSPENDED, TOOL_MODULES, module_name, other_threads_frames, release_locals, stack
from ...runtime.garbage import tracked_objects
from ...runtime.guard import guarded


def drop_copies_of_locals(frame: FrameType, *, outer_frames: bool) -> None:
    if outer_frames:
        for outer in stack(frame.f_back):
            release_locals(outer)
    # Python 3.10 always writes a traced frame's copy back, so there it must stay whole.
    if sys.version_info >= (3, 11):
        release_locals(frame)
    else:
        _ = frame.f_locals


def break_debuggers_cycles() -> None:
    """pydevd leaves finished frames of its own in cycles, and each holds the frames that called it.

    A collection would free the program's garbage too, earlier than a plain run does.
    """
    for frame in [each for age in (0, 1) for each in tracked_objects(age) if type(each) is FrameType]:
        if module_name(frame).startswith(TOOL_MODULES) and not frame.f_code.co_flags & CAN_BE_SUSPENDED:
            with suppress(RuntimeError):  # It is still running.
                frame.clear()


def list_frames_without_a_cycle(thread_info_module: Any) -> None:
    """pydevd keeps every thread's frame in a variable of one of them, when an editor asks for a running stack."""

    def current_frames() -> dict[int, FrameType]:
        return other_threads_frames() | {get_ident(): sys._getframe(2)}

    hooks.DEBUGGER_STOPS.replace(thread_info_module, "_current_frames", current_frames)


class _FrameById:
    def __init__(self, frame: FrameType) -> None:
        self._id = id(frame)

    def __eq__(self, other: object) -> bool:
        return id(other) == self._id


def forget_start_of_step(thread_info: Any) -> None:
    """pydevd keeps the frame in which a step began, only to compare it. The step may go on long after its return."""
    if start := thread_info.step_in_initial_location:
        thread_info.step_in_initial_location = _FrameById(start[0]), start[1]


def _error_leaves(code: CodeType, offset: int, error: BaseException) -> None:
    info, frame = getattr(threading.current_thread(), "additional_info", None), sys._getframe(2)
    if info and info.pydev_step_stop is frame:
        pydevd: Any = sys.modules["pydevd"]
        info.pydev_step_stop, info.pydev_step_cmd = None, pydevd.CMD_STEP_INTO_MY_CODE
        info.update_stepping_info()
        pydevd.get_global_debugger().set_trace_for_frame_and_parents(get_ident(), frame.f_back)
        pydevd.pydevd_sys_monitoring.restart_events()


def end_steps_at_errors(is_stepping: bool) -> None:
    """From Python 3.12, pydevd misses that an error has left the frame of a step, and keeps that frame for good."""
    if monitoring.IS_AVAILABLE:
        listener = guarded("A step may keep a function's variables alive", _error_leaves)
        monitoring.hear_errors("PY_UNWIND", listener if is_stepping else None)
