"""What the probe does as its process ends. A forked worker ends without atexit, so it calls `run` itself."""

import atexit
import os
from collections.abc import Callable
from typing import NoReturn

from . import hooks
from .events import Event
from .guard import guarded

_actions: list[Callable[[], None]] = []
error_ends_process: Event[BaseException] = Event()
"""For an error that Python will not leave in `sys.last_value` in time: a worker's, or one at which a debugger stops."""
hard_exit_called: Event[int] = Event()


def register(what_is_lost: str, action: Callable[[], None]) -> None:
    """As with atexit, the last to be registered runs first."""
    _actions.append(guarded(what_is_lost, action))


def run() -> None:
    while _actions:
        _actions.pop()()


def forget() -> None:
    _actions.clear()


def _exit(plain: Callable[[int], NoReturn], status: int) -> NoReturn:
    try:
        hard_exit_called(status)
        run()
    finally:
        plain(status)


def run_at_any_exit() -> None:
    """Programs call `os._exit` to get past a library that hangs at shutdown."""
    atexit.register(hooks.undo_all)
    atexit.register(run)
    hooks.EXITS.wrap(os, "_exit", _exit)
    os._exit.__module__ = "os"  # Where pickle will look for it.
