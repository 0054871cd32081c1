"""What the probe does as its process ends. A forked worker ends without atexit, so it calls `run` itself."""

import atexit
import os
from collections.abc import Callable
from typing import NoReturn

_actions: list[Callable[[], None]] = []


def register(action: Callable[[], None]) -> None:
    """As with atexit, the last to be registered runs first."""
    _actions.append(action)


def run() -> None:
    while _actions:
        _actions.pop()()


def forget() -> None:
    _actions.clear()


def run_before_hard_exit() -> None:
    """Programs call `os._exit` to get past a library that hangs at shutdown."""
    plain_exit = os._exit

    def _exit(status: int) -> NoReturn:
        try:
            run()
        finally:
            plain_exit(status)

    _exit.__module__, _exit.__qualname__ = "os", "_exit"  # So that it still pickles.
    os._exit = _exit


atexit.register(run)
