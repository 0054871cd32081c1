"""Stops where an out-of-memory error reaches the user's code, before any `finally` or `with` has unwound."""

import sys
from collections.abc import Callable
from types import CodeType, FrameType, TracebackType
from typing import Any

from ...advice.catching import may_be_caught
from ...lines import monitoring
from ...runtime import records
from ...runtime.traits import out_of_memory_in
from ...runtime.usercode import user_frames
from .control import stop_at_exception


class FailingLine:
    """Listens only after a request has failed. Native code, such as cuDNN's, may still recover from that."""

    def __init__(self, report: Callable[[BaseException], None]) -> None:
        self._report = report
        self._awaited: int | None = None

    def expect_error(self, innermost: FrameType) -> None:
        for frame in user_frames(innermost)[:1]:
            is_listening, self._awaited = self._awaited == id(frame), id(frame)
            if not is_listening:
                (self._monitor if monitoring.IS_AVAILABLE else self._trace)(frame)

    def _trace(self, frame: FrameType) -> None:
        debuggers = frame.f_trace

        def trace_once(frame: FrameType, event: str, arg: Any) -> Any:
            frame.f_trace, self._awaited = debuggers, None
            if event == "exception" and self._raised(frame, *arg[1:]):
                return frame.f_trace
            return debuggers and debuggers(frame, event, arg)

        frame.f_trace = trace_once

    def _monitor(self, frame: FrameType) -> None:
        def on_raise(code: CodeType, offset: int, error: BaseException) -> None:
            raising = sys._getframe(1)
            if id(raising) == self._awaited:
                self._awaited = None
                monitoring.hear_errors("RAISE", None)
                self._raised(raising, error, error.__traceback__)

        monitoring.hear_errors("RAISE", on_raise)

    def _raised(self, frame: FrameType, error: BaseException, traceback: TracebackType | None) -> bool:
        try:
            if out_of_memory_in(error) is None or may_be_caught(type(error), frame):
                return False
            self._report(error)
            stop_at_exception(frame, error, traceback)
        except Exception as failure:
            records.report_failure("The program could not be stopped at its out-of-memory error", failure)
        return True
