"""Runs the program's signal handlers in the program's own frames, and never in the middle of a reading."""

import _signal  # type: ignore[import-not-found]
import _thread
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from types import FrameType
from typing import Any

from . import hooks
from .frames import stack
from .guard import call_on_leaving, doors, drop_own_entries, entry_point


class _Handler:
    def __init__(self, programs: Callable[[int, FrameType | None], object]) -> None:
        self.programs = programs

    def __call__(self, number: int, frame: FrameType | None) -> None:
        if at_work := [each for each in stack(frame) if each.f_code in doors]:
            call_on_leaving(at_work[-1], _thread.interrupt_main, number)  # Which sends the signal again.
            return
        try:
            self.programs(number, frame)
        except BaseException as error:
            drop_own_entries(error)
            raise


def _as_set(handler: object) -> object:
    return handler.programs if type(handler) is _Handler else handler


def _waiting(handler: Any) -> object:
    # asyncio's does nothing. Its loop reads signals from a pipe, where one that is sent again would count twice.
    is_plain = not callable(handler) or getattr(handler, "__name__", "") == "_sighandler_noop"
    return handler if is_plain else _Handler(handler)


def hold_back_handlers() -> None:
    set_handler, get_handler = _signal.signal, _signal.getsignal

    def set_all(convert: Callable[[Any], object]) -> None:
        for number in _signal.valid_signals():
            if callable(handler := get_handler(number)):
                set_handler(number, convert(handler))

    entry_point(_Handler.__call__.__code__)
    set_all(_waiting)
    hooks.SIGNALS.undone_by(partial(set_all, _as_set))
    hooks.SIGNALS.wrap(_signal, "signal", lambda plain, number, handler: _as_set(plain(number, _waiting(handler))))
    hooks.SIGNALS.wrap(_signal, "getsignal", lambda plain, number: _as_set(plain(number)))


@contextmanager
def all_signals_blocked() -> Iterator[None]:
    """For starting a thread, which inherits that. It would take a signal that the program has blocked, or awaits."""
    if sys.platform == "win32":
        yield
        return
    earlier = _signal.pthread_sigmask(_signal.SIG_BLOCK, _signal.valid_signals())
    try:
        yield
    finally:
        _signal.pthread_sigmask(_signal.SIG_SETMASK, earlier)
