"""Hears points in Python 3.10 and 3.11, by adding a tripwire wherever one may lie.

This runs for every function that is imported, so it reads no source. Points are found when a function first runs.
"""

import re
import sys
from collections.abc import Iterator
from ctypes import ArgumentError
from dis import opmap
from functools import lru_cache, partial
from types import CodeType
from typing import Any

from ..runtime.frames import IS_FUNCTION
from ..runtime.guard import door, drop_own_entries, guarded
from ..runtime.tracing import resume_tracing, suspend_tracing, thread_state
from ..runtime.usercode import is_followed
from .bytecode import encode, jumps_in, with_insertions
from .choosing import Choice
from .points import guarded_ranges, has_sites, past_bare_nops, points_of
from .sites import Point


def _operations(*prefixes: str) -> bytes:
    return bytes(number for name, number in opmap.items() if name.startswith(prefixes))


def _any(*prefixes: str) -> bytes:
    return b"[%s]" % re.escape(_operations(*prefixes)) if _operations(*prefixes) else b"(?!)"


_ENDS_A_STATEMENT = _operations(
    *("POP_", "STORE_", "DELETE_", "JUMP_ABS", "JUMP_FOR", "JUMP_BACK", "JUMP_IF_NOT_EXC", "RETURN_VALUE", "RAISE_"),
    *("RERAISE", "NOP", "RESUME", "PUSH_EXC_INFO", "SETUP_FINALLY", "SETUP_ANNOTATIONS", "END_", "IMPORT_STAR"),
)
_STARTS_NO_STATEMENT = _operations("PUSH_EXC_INFO", "RESUME", "JUMP_BACKWARD_NO")
_PREFIXES = _any("EXTENDED_ARG") + b"*"
_BEFORE = re.compile(
    _PREFIXES + _any("FOR_ITER", "GET_ANEXT", "RETURN_VALUE") + b"|(?<!%s)%s" % (_any("SEND"), _any("YIELD_VALUE"))
    if "SEND" in opmap
    else _PREFIXES + _any("FOR_ITER", "GET_ANEXT", "RETURN_VALUE", "YIELD_VALUE")
)
_AFTER = re.compile(
    b"|".join(
        (
            b"%s(?:%s%s\0*)*" % (_any("FOR_ITER", "GET_ANEXT"), _PREFIXES, _any("STORE_", "UNPACK_")),
            b"%s(?!%s)" % (_any("RESUME" if "RESUME" in opmap else "YIELD_"), _any("JUMP_BACKWARD_NO")),
            _any("JUMP_BACKWARD_NO", "RETURN_VALUE"),
        )
    )
)
_PROLOGUE = re.compile(b"(?s).*?" + _any("RESUME", "GEN_START"))
_JUMPS, _SEND = _operations("JUMP_ABSOLUTE", "JUMP_BACKWARD"), _operations("JUMP_BACKWARD_NO")
_NOP, _CONSTANT, _FAILED_ASSERT = opmap["NOP"], opmap["LOAD_CONST"], opmap["LOAD_ASSERTION_ERROR"]
_BRANCHES, _PADDING = _operations("POP_JUMP"), _operations("CACHE", "EXTENDED_ARG")
_CACHES = b"\0\0" * (4 if "CACHE" in opmap else 0)


def _statement_starts(code: CodeType, operations: bytes) -> Iterator[int]:
    """Where the line changes, unless that is within an expression."""
    block_ends = {end >> 1 for _, end, *_ in guarded_ranges(code)}  # `finally` follows `return f()` at once.
    previous = None
    for start, _, line in code.co_lines():
        if line != previous:
            previous, unit = line, start >> 1
            before = unit - 1
            before -= operations[before] == _CONSTANT  # A folded `%` format starts with one on the line before.
            while before > 0 and operations[before] in _PADDING:
                before -= 1
            last, this = operations[before], operations[unit]
            may_start = line and (last in _ENDS_A_STATEMENT or unit in block_ends) and this not in _STARTS_NO_STATEMENT
            # torch.compile knows an `assert` by the branch just before its error.
            if may_start and not (this == _FAILED_ASSERT and last in _BRANCHES):
                yield unit


def possible_units(code: CodeType) -> list[int]:
    """Every unit at which `points_of` may put a point, and a few more."""
    instructions = code.co_code
    operations = instructions[::2]
    prologue = _PROLOGUE.match(operations)
    first = prologue.end() if prologue else 0
    units = {first, *_statement_starts(code, operations), *(found.start() for found in _BEFORE.finditer(operations))}
    units.update(found.end() for found in _AFTER.finditer(operations))
    for start, end, target in jumps_in(instructions):
        if target < end and operations[end - 1] not in _SEND:
            units.update((target, start) if operations[end - 1] in _JUMPS else (target,))
    inside = (unit for unit in units if first <= unit < len(operations))
    return sorted({past_bare_nops(code, 2 * unit) // 2 if operations[unit] == _NOP else unit for unit in inside})


class Tripwire(bytes):
    """Rewritten code evaluates `TRIPWIRE.hex` and drops the result.

    Plain bytes have that attribute too, so code that is marshalled still runs where Memstep is absent.
    """

    point: Point | None = None
    plain: CodeType
    """Only the last constant of a code object has this."""

    __hash__ = object.__hash__
    __eq__ = object.__eq__
    __ne__ = object.__ne__

    def __bool__(self) -> bool:
        return True

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        return bytes, ()


def plain_code_of(code: CodeType) -> CodeType:
    last = code.co_consts[-1] if code.co_consts else None
    return last.plain if type(last) is Tripwire else code


def _connect(code: CodeType) -> None:
    """A compiler may have made `code` from ours, and added constants."""
    wires = [each for each in code.co_consts if type(each) is Tripwire]
    plain = wires[-1].plain
    try:
        points = points_of(plain)
    except SyntaxError:  # The file has changed since Python cached its code.
        points = {}
    for wire, unit in zip(wires, possible_units(plain), strict=True):
        wire.point = point = points.get(2 * unit) or Point()
        point.rearm = partial(vars(wire).pop, "hex", None)


_AT_THE_LIMIT = RecursionError, ArgumentError  # ctypes reports the first as the second.


class Trigger:
    def __get__(self, wire: Tripwire | None, owner: object = None) -> None:
        try:
            state = thread_state()
        except _AT_THE_LIMIT:
            return
        try:
            suspend_tracing(state)
            frame = sys._getframe(1)
            # torch.compile reads the attribute too, from its own frames, while it traces.
            if wire is None or not is_followed(frame.f_code.co_filename):
                return
            if wire.point is None:
                _connect_safely(frame.f_code)
            if not (wire.point and wire.point.reached(frame)):
                vars(wire)["hex"] = None  # It hides this trigger, so a muted wire costs one attribute read.
        except _AT_THE_LIMIT:
            pass  # The program is at its limit; let it find that out in its own code.
        except BaseException as error:
            drop_own_entries(error)
            raise
        finally:
            try:  # noqa: SIM105 - at the limit, `suppress` could not be called
                resume_tracing(state)
            except _AT_THE_LIMIT:
                pass  # Nor was it suspended.


_connect_safely = guarded("The lines of a function are not followed", _connect)
door(Trigger.__get__.__code__)


@lru_cache(maxsize=4096)
def _reading(constant: int, name: int) -> bytes:
    load = encode(opmap["LOAD_CONST"], constant) + encode(opmap["LOAD_ATTR"], name)
    return load + _CACHES + encode(opmap["POP_TOP"], 0)


def with_tripwires(code: CodeType, follows_top_level: bool) -> CodeType:
    constants = [with_tripwires(each, follows_top_level) if type(each) is CodeType else each for each in code.co_consts]
    if not (has_sites(code) and (follows_top_level or code.co_flags & IS_FUNCTION)):
        return code.replace(co_consts=tuple(constants)) if CodeType in map(type, constants) else code
    units, name = possible_units(code), len(code.co_names)
    insertions = {unit: _reading(index, name) for index, unit in enumerate(units, len(constants))}
    wires = [Tripwire() for _ in units]
    wires[-1].plain = code
    return with_insertions(
        code,
        insertions,
        co_consts=(*constants, *wires),
        co_names=(*code.co_names, "hex"),
        co_stacksize=code.co_stacksize + 1,
    )


def with_choice(code: CodeType, choice: Choice) -> CodeType:
    """`code` is a module's, or lies in one."""
    if any(code is each for each in choice.code):
        return with_tripwires(code, choice.follows_top_level)
    if code.co_flags & IS_FUNCTION:
        return code
    constants = (with_choice(each, choice) if type(each) is CodeType else each for each in code.co_consts)
    return code.replace(co_consts=tuple(constants))
