"""Hears points through `sys.monitoring`, which Python has from 3.12. The program's code stays as it is."""

import sys
from collections.abc import Callable, Container
from functools import partial
from types import CodeType
from typing import Any
from weakref import ref

from ..runtime import hooks
from ..runtime.frames import IS_FUNCTION
from ..runtime.guard import door, drop_own_entries, guarded
from ..runtime.usercode import UserCode
from .choosing import choose
from .points import has_sites, points_of
from .sites import Point

_TOOL = 4  # The lower ones are named for debuggers, coverage and profilers.
_COMPANION = 5
_monitoring: Any = getattr(sys, "monitoring", None)
IS_AVAILABLE = _monitoring is not None

_expected: dict[int, tuple["ref[CodeType]", bool]] = {}
"""By id, the code that is to be followed, and whether its top level is followed. Not what a compiler makes."""
_points: dict[int, dict[int, Point]] = {}


def _expect(code: CodeType, follows_top_level: bool) -> None:
    def forget(_: object, key: int = id(code), tables: tuple[dict[int, Any], ...] = (_expected, _points)) -> None:
        for table in tables:
            table.pop(key, None)

    _expected[id(code)] = ref(code, forget), follows_top_level


def _arm(reference: "ref[CodeType]") -> None:
    """Setting the events anew brings back those that were disabled, for this tool and this code alone."""
    if code := reference():
        _monitoring.set_local_events(_TOOL, code, 0)
        _monitoring.set_local_events(_TOOL, code, _monitoring.events.INSTRUCTION | _monitoring.events.LINE)


def _first_start(user_code: UserCode, code: CodeType) -> None:
    if id(code) not in _expected and code.co_name == "<module>":
        choice = choose(user_code, code)
        for chosen in choice.code:
            _expect(chosen, choice.follows_top_level)
    if id(code) not in _expected or id(code) in _points:
        return
    reference, is_followed = _expected[id(code)]
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            _expect(inner, is_followed)
    points = _points[id(code)] = {}
    if has_sites(code) and (is_followed or code.co_flags & IS_FUNCTION):
        points |= points_of(code)
        rearm = partial(_arm, reference)
        for point in points.values():
            point.rearm = rearm
        # Python starts a table of each instruction's tools, empty, when two tools first share any event of a code
        # object. A profiler or a debugger that came later would so erase our events. This has it made beforehand.
        _monitoring.set_local_events(_COMPANION, code, _monitoring.events.PY_START)
        rearm()
        _monitoring.set_local_events(_COMPANION, code, 0)


def follow_by_monitoring(user_code: UserCode) -> None:
    events, disable, get_frame = _monitoring.events, _monitoring.DISABLE, sys._getframe
    first_start = guarded("The lines of a function are not followed", _first_start)

    def on_start(code: CodeType, offset: int, expected: Container[int] = _expected) -> object:
        if code.co_name == "<module>" or id(code) in expected:
            first_start(user_code, code)
        return disable

    def on_instruction(code: CodeType, offset: int, points: dict[int, dict[int, Point]] = _points) -> object:
        point = points[id(code)].get(offset)
        try:
            return None if point and point.reached(get_frame(1)) else disable
        except RecursionError:
            return None  # The program is at its limit; let it find that out in its own code.
        except BaseException as error:
            drop_own_entries(error)
            raise

    def on_line(code: CodeType, line: int, points: dict[int, dict[int, Point]] = _points) -> object:
        """Python skips an instruction's event when the last tool on its line disables that. So this one stays on."""
        point = points[id(code)].get(get_frame(1).f_lasti)
        return None if point and point.is_awake else disable

    def stop() -> None:
        _monitoring.set_events(_TOOL, 0)
        for event in (events.PY_START, events.LINE, events.INSTRUCTION):
            _monitoring.register_callback(_TOOL, event, None)

    for callback in (on_start, on_line, on_instruction):
        door(callback.__code__)
    for tool in (_TOOL, _COMPANION):
        _monitoring.use_tool_id(tool, "memstep")
    _monitoring.register_callback(_TOOL, events.PY_START, on_start)
    _monitoring.register_callback(_TOOL, events.INSTRUCTION, on_instruction)
    _monitoring.register_callback(_TOOL, events.LINE, on_line)
    _monitoring.set_events(_TOOL, events.PY_START)
    hooks.MONITORING.undone_by(stop)


def hear_errors(event_name: str, listener: Callable[[CodeType, int, BaseException], None] | None) -> None:
    """`listener` is called from the frame that an error reaches (RAISE) or leaves (PY_UNWIND). None ends that."""
    event = getattr(_monitoring.events, event_name)
    _monitoring.register_callback(_TOOL, event, listener)
    _monitoring.set_events(_TOOL, _monitoring.get_events(_TOOL) & ~event | (event if listener else 0))
