"""Before Python 3.12 pydevd looks at every call, and the bundled copy has no compiled fast path for that."""

from types import FrameType
from typing import Any

from ...runtime import hooks
from ...runtime.guard import entry_point

NO_STEP, _STEP_OVER, _STEP_OVER_MY_CODE = -1, 108, 159
_NEVER_STOP_IN_CALLS = frozenset((NO_STEP, _STEP_OVER, _STEP_OVER_MY_CODE))


def skip_library_calls(dispatch: Any) -> None:
    """Answers at once for a file in which pydevd has already decided never to stop."""
    plain_call = dispatch.ThreadTracer.__call__
    is_filtered: dict[str, bool] = {}

    def trace(tracer: Any, frame: FrameType, event: str, arg: object) -> Any:
        if event == "call" and tracer._args[2].pydev_step_cmd in _NEVER_STOP_IN_CALLS:
            file = frame.f_code.co_filename
            if file not in is_filtered:
                py_db = tracer._args[0]
                if not py_db.ready_to_run:  # The filters are not final yet.
                    return plain_call(tracer, frame, event, arg)
                is_filtered[file] = py_db.is_files_filter_enabled and py_db.apply_files_filter(frame, file, False)
            if is_filtered[file]:
                return None
        return plain_call(tracer, frame, event, arg)

    entry_point(trace.__code__)
    hooks.DEBUGGER_SPEED.replace(dispatch.ThreadTracer, "__call__", trace)
