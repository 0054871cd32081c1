"""Hides what a thread runs from debuggers and profilers. Python 3.10 cannot, so there these do nothing.

They are calls into C. A Python function around them would show a tracer its call and not its return.
"""

import ctypes
import sys
from collections.abc import Callable
from typing import Any


def _api(name: str, result: Any, *arguments: Any) -> Any:
    return ctypes.PYFUNCTYPE(result, *arguments)((name, ctypes.pythonapi)) if sys.version_info >= (3, 11) else int


thread_state: Callable[[], int] = _api("PyThreadState_Get", ctypes.c_void_p)
suspend_tracing: Callable[[int], object] = _api("PyThreadState_EnterTracing", None, ctypes.c_void_p)
resume_tracing: Callable[[int], object] = _api("PyThreadState_LeaveTracing", None, ctypes.c_void_p)
