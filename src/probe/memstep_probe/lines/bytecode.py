"""Inserts instructions into the code of Python 3.10 and 3.11. Lines, columns, jumps and handlers stay as they were."""

import dis
import re
import sys
from bisect import bisect_left
from collections.abc import Callable
from dis import opmap
from functools import lru_cache
from itertools import accumulate
from types import CodeType
from typing import Any

from .points import guarded_ranges

_HAS_POSITIONS = sys.version_info >= (3, 11)
_EXTENDED = opmap["EXTENDED_ARG"]
_LOCATION = re.compile(rb"[\x80-\xff][\x00-\x7f]*")
_LONGEST_LOCATION = 8
_LENGTHS, _NOT_A_START = bytes((first & 7) + 1 for first in range(256)), bytes(range(128))
_BACKWARD = {number for name, number in opmap.items() if "JUMP_BACKWARD" in name}
_JUMP = re.compile(b"[%s]" % re.escape(bytes(dis.hasjrel + dis.hasjabs)))


@lru_cache(maxsize=4096)
def encode(operation: int, argument: int, least_units: int = 1) -> bytes:
    if argument < 256 and least_units == 1:
        return bytes((operation, argument))
    return encode(_EXTENDED, argument >> 8, max(1, least_units - 1)) + bytes((operation, argument & 255))


@lru_cache(maxsize=1)
def jumps_in(instructions: bytes) -> list[tuple[int, int, int]]:
    """Each one's first unit, the unit after it, and its target. A unit is two bytes."""
    operations, jumps = instructions[::2], []
    for found in _JUMP.finditer(operations):
        start, end = found.span()
        while start and operations[start - 1] == _EXTENDED:
            start -= 1
        operation, argument = operations[end - 1], int.from_bytes(instructions[2 * start + 1 : 2 * end : 2], "big")
        distance = -argument if operation in _BACKWARD else argument
        jumps.append((start, end, argument if operation in dis.hasjabs else end + distance))
    return jumps


def _on_same_line(location: bytes) -> bytes:
    """The entry of a line table, less its step from the line before. See Objects/locations.md in CPython."""
    form = location[0] >> 3 & 15
    if form in (11, 12):
        return bytes((0xD0 | location[0] & 7,)) + location[1:]
    if form in (13, 14):
        end = 1
        while location[end] & 64:
            end += 1
        return location[:1] + b"\0" + location[end + 1 :]
    return location


@lru_cache(maxsize=4096)
def _extended(entry: bytes, count: int) -> bytes:
    """The entry, after `count` more units that take its position."""
    before = b""
    while count > 0:
        before += bytes((entry[0] & 0xF8 | min(count, _LONGEST_LOCATION) - 1,)) + entry[1:]
        entry, count = _on_same_line(entry), count - _LONGEST_LOCATION
    return before + entry


def _locations(code: CodeType, added: dict[int, int]) -> bytes:
    table = code.co_linetable
    entries = _LOCATION.findall(table)
    indexes = dict(
        zip(accumulate(table.translate(_LENGTHS, _NOT_A_START), initial=0), range(len(entries)), strict=False)
    )
    for unit, count in added.items():
        entries[indexes[unit]] = _extended(entries[indexes[unit]], count)
    return b"".join(entries)


def _lines(code: CodeType, moved: Callable[[int], int]) -> bytes:
    """Python 3.10's table: pairs of a length in bytes and a step in lines."""
    table, previous = bytearray(), code.co_firstlineno
    for start, end, line in code.co_lines():
        length, step = 2 * (moved(end // 2) - moved(start // 2)), -128
        if line is not None:
            step, previous = line - previous, line
            while abs(step) > 127:
                table += bytes((0, 127 if step > 0 else -127 & 255))
                step -= 127 if step > 0 else -127
        while length > 254:
            table += bytes((254, step & 255))
            length, step = length - 254, -128 if line is None else 0
        table += bytes((length, step & 255))
    return bytes(table)


def _handlers(code: CodeType, moved: Callable[[int], int]) -> bytes:
    table = bytearray()
    for *offsets, depth, takes_offset in guarded_ranges(code):
        start, end, target = (moved(offset // 2) for offset in offsets)
        first = len(table)
        for value in (start, end - start, target, depth << 1 | takes_offset):
            table += bytes(value >> shift & 63 | 64 for shift in (24, 18, 12, 6) if value >> shift)
            table.append(value & 63)
        table[first] |= 128
    return bytes(table)


def with_insertions(code: CodeType, insertions: dict[int, bytes], **changes: Any) -> CodeType:
    """`insertions` go before their units, and take over the jumps to them."""
    plain = code.co_code
    jumps = jumps_in(plain)
    edits = {unit: (unit, text) for unit, text in insertions.items()}
    added = {unit: len(text) // 2 for unit, text in insertions.items()}
    sizes = {start: end - start for start, end, _ in jumps}
    is_settled = False
    while not is_settled:  # A jump that has become longer may need a prefix, which moves the others.
        is_settled, units = True, sorted(added)
        shifts = [0, *accumulate(map(added.__getitem__, units))]

        def moved(unit: int, units: list[int] = units, shifts: list[int] = shifts) -> int:
            return unit + shifts[bisect_left(units, unit)]

        for start, end, target in jumps:
            operation = plain[2 * end - 2]
            argument = moved(target) if operation in dis.hasjabs else abs(moved(target) - moved(end))
            text = encode(operation, argument, sizes[start])
            edits[start] = end, insertions.get(start, b"") + text
            if growth := len(text) // 2 - sizes[start]:
                is_settled, added[start] = False, added.get(start, 0) + growth
                sizes[start] += growth
    parts: list[bytes] = []
    copied = 0
    for unit in sorted(edits):
        parts += plain[2 * copied : 2 * unit], edits[unit][1]
        copied = edits[unit][0]
    if _HAS_POSITIONS:
        changes |= {"co_linetable": _locations(code, added), "co_exceptiontable": _handlers(code, moved)}
    else:
        changes["co_linetable"] = _lines(code, moved)
    return code.replace(co_code=b"".join(parts) + plain[2 * copied :], **changes)
