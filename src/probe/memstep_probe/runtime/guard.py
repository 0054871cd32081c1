"""The door through which the program's threads enter the probe. Its faults stay inside; the program's pass."""

from collections.abc import Callable
from functools import partial
from types import CodeType, FrameType
from typing import ParamSpec

from . import records
from .frames import is_probe

Parameters = ParamSpec("Parameters")

# The probe raises these without a message. Any other such error was thrown into the thread, as time limits do.
_BARE_FAULTS = (AssertionError, MemoryError, NotImplementedError, StopIteration)

entry_points: list[CodeType] = []
"""Code that is called from the program's. A compiler of frames must leave it, and what it calls, alone."""
new_entry_point: list[Callable[[CodeType], None]] = []
doors: dict[CodeType, list[object] | None] = {}
"""While a frame of one of these is on the stack, the probe is at work. A generator empties its list at a yield."""


def entry_point(code: CodeType) -> None:
    if code not in entry_points:
        entry_points.append(code)
        for tell in new_entry_point:
            tell(code)


def door(code: CodeType, parting: list[object] | None = None) -> None:
    doors[code] = parting
    entry_point(code)


def calling_when_dropped(function: Callable[..., object], *arguments: object) -> object:
    """`function` is written in C, so no Python runs between it and the program's next instruction."""
    return type("Parting", (), {"__del__": staticmethod(partial(function, *arguments))})()


def call_on_leaving(frame: FrameType, function: Callable[..., object], argument: object) -> None:
    """Takes a frame of a door."""
    parting, name = doors[frame.f_code], f"parting {argument}"
    if parting is not None:
        parting.append(calling_when_dropped(function, argument))
    elif name not in frame.f_locals:
        frame.f_locals[name] = calling_when_dropped(function, argument)


def is_the_programs(error: BaseException) -> bool:
    """SystemExit is the end of a scan, and in a pool's worker is an Exception too."""
    is_thrown = not error.args and not isinstance(error, _BARE_FAULTS)
    return isinstance(error, SystemExit) or not isinstance(error, Exception) or is_thrown


def drop_own_entries(error: BaseException) -> None:
    """From the start of its traceback. A bare `raise` then adds none."""
    entry = error.__traceback__
    while entry and is_probe(entry.tb_frame):
        entry = entry.tb_next
    error.__traceback__ = entry


def guarded(what_is_lost: str, work: Callable[Parameters, object]) -> Callable[Parameters, None]:
    def guard(*arguments: Parameters.args, **options: Parameters.kwargs) -> None:
        try:
            work(*arguments, **options)
        except RecursionError:
            pass  # The program is at its limit; let it find that out in its own code.
        except BaseException as error:
            if is_the_programs(error):
                drop_own_entries(error)
                raise
            records.report_failure(what_is_lost, error)

    door(guard.__code__)
    return guard
