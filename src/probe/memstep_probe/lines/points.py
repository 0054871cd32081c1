"""Finds the instructions of a code object at which its sites lie."""

import ast
import dis
from collections import defaultdict
from dis import Instruction
from types import CodeType

from ..runtime.frames import IS_FUNCTION
from .outline import Header, Outline, outline_of
from .sites import Moment, Point

_COMPREHENSIONS = ("<listcomp>", "<setcomp>", "<dictcomp>", "<genexpr>")
_RETURNS = ("RETURN_VALUE", "RETURN_CONST")
_HEADS = ("FOR_ITER", "GET_ANEXT")
_JUMPS = ("JUMP_ABSOLUTE", "JUMP_BACKWARD")
_LEAVES_A_BLOCK = ("LOAD_CONST", "SWAP", "POP_BLOCK")
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


def guarded_ranges(code: CodeType) -> list[tuple[int, int, int, int, bool]]:
    """The exception table: start, end, target, depth, and whether the handler takes the offset. Empty in 3.10."""
    return list(getattr(dis.Bytecode(code), "exception_entries", ())) if getattr(code, "co_exceptiontable", b"") else []


def past_bare_nops(code: CodeType, offset: int) -> int:
    """No handler covers the instruction of a `try:` line, so what is raised there would skip every `finally` around."""
    instructions = code.co_code
    if instructions[offset] != dis.opmap["NOP"] or not (ranges := guarded_ranges(code)):
        return offset
    for after in range(offset, len(instructions), 2):
        if any(start <= after < end for start, end, *_ in ranges):
            return after
        if instructions[after] != dis.opmap["NOP"]:
            break
    return offset


def _instructions(code: CodeType) -> list[Instruction]:
    """From the first of its body, each at the offset of its first prefix."""
    found: list[Instruction] = []
    start = None
    for each in dis.get_instructions(code):
        start = each.offset if start is None else start
        if each.opname != "EXTENDED_ARG":
            found.append(each._replace(offset=start))
            start = None
    prologue = next((i for i, each in enumerate(found) if each.opname in ("RESUME", "GEN_START")), -1)
    return found[prologue + 1 :]


class _Finder:
    def __init__(self, code: CodeType, outline: Outline) -> None:
        self.code, self.outline = code, outline
        self.instructions = _instructions(code)
        by_offset = {offset: line for start, end, line in code.co_lines() for offset in range(start, end, 2)}
        self.lines = [by_offset.get(each.offset) for each in self.instructions]
        self.own = outline.headers.get(code.co_firstlineno) if code.co_name != "<module>" else None
        self.points: defaultdict[int, Point] = defaultdict(Point)

    def point(self, index: int) -> Point:
        return self.points[past_bare_nops(self.code, self.instructions[index].offset)]

    def add(self, index: int, moment: Moment, line: int | None = None) -> None:
        if line is None:
            line = self.outline.statement_at(self.lines[index] or self.code.co_firstlineno)[1]
        self.point(index).sites.append(self.outline.site(moment, line))

    def entries(self) -> list[tuple[int, Header]]:
        """Where statements start. The compiler copies some, and comes back to the line of others, as of a `with`."""
        found, previous = [], None
        first: dict[Header, object] = {}
        for index, (each, line) in enumerate(zip(self.instructions, self.lines, strict=True)):
            header = self.outline.headers.get(line or 0)
            is_own_name = header is self.own and header and header.kind in _DEFINITIONS
            if header and header is not previous and not (is_own_name and self.is_only_named(header)):
                signature = each.opname[: len("LOAD_FAST")], each.arg, line
                if first.setdefault(header, signature) == signature:
                    found.append((index, header))
            previous = None if each.opname in (*_RETURNS, "RERAISE") else header if line else previous
        return found

    def is_only_named(self, definition: Header) -> bool:
        return definition.kind is ast.ClassDef or definition.body_line > definition.line

    def add_frame_moments(self) -> None:
        is_lambda = self.code.co_name == "<lambda>"
        if self.code.co_flags & IS_FUNCTION:
            self.add(0, Moment.ENTER if is_lambda else Moment.CALL, self.own.line if self.own else None)
        offsets = {each.offset: index for index, each in enumerate(self.instructions)}
        for index, each in enumerate(self.instructions):
            if each.opname in _RETURNS:
                self.add(index, Moment.LEAVE)
                if not is_lambda:
                    self.add(index, Moment.RETURN)
            elif each.opname == "SEND":
                self.add(offsets[each.argval], Moment.ENTER)
            elif each.opname == "YIELD_FROM":
                self.add(index + 1, Moment.ENTER)
            elif each.opname == "YIELD_VALUE" and self.instructions[index - 1].opname != "SEND":
                self.add(index, Moment.LEAVE)
                self.add(index + 1 + (self.instructions[index + 1].opname == "RESUME"), Moment.ENTER)

    def add_block_exits(self) -> None:
        """What a context manager frees is the doing of its `with`, and not of the block's last line."""
        seen, previous = set(), None
        for index, (each, line) in enumerate(zip(self.instructions, self.lines, strict=True)):
            header = self.outline.headers.get(line or 0)
            if header and header.kind in (ast.With, ast.AsyncWith):
                if header in seen and header is not previous and each.opname in _LEAVES_A_BLOCK:
                    self.add(index, Moment.ENTER, header.line)
                    self.outline.site(Moment.LINE, header.line).goes_on = True
                seen.add(header)
            previous = header if line else previous

    def add_statements(self) -> None:
        entries, seen = self.entries(), set()
        for (start, header), (end, _) in zip(entries, [*entries[1:], (len(self.instructions), None)], strict=False):
            self.add(start, Moment.LINE, header.line)
            if header.kind is ast.While and header not in seen:  # Its later copies are the test after a pass.
                self.add_while(header, start, end)
            elif header.kind in (ast.For, ast.AsyncFor):
                self.add_for(header, start, end)
            seen.add(header)

    def add_for(self, loop: Header, start: int, end: int) -> None:
        heads = [index for index in range(start, end) if self.instructions[index].opname in _HEADS]
        if not heads:
            return
        # The others belong to comprehensions.
        head = max(heads, key=lambda index: self.instructions[index].argval or len(self.code.co_code))
        body = end
        if loop.body_line == loop.line or not self.is_inside(end, loop):
            body = head + 1
            while self.instructions[body].opname.startswith(("STORE_", "UNPACK_")):
                body += 1
        self.add(start, Moment.LOOP, loop.line)
        self.add(head, Moment.LINE, loop.line)
        self.add(body, Moment.PASS, loop.line)
        self.point(start).excuses = self.point(head)

    def is_inside(self, index: int, loop: Header) -> bool:
        return index < len(self.lines) and loop.line <= (self.lines[index] or 0) <= loop.last_line

    def add_while(self, loop: Header, start: int, end: int) -> None:
        offsets = {self.instructions[index].offset: index for index in range(start, end)}
        back, is_inside = [], True
        for index, each in enumerate(self.instructions[start:], start):
            is_inside = self.is_inside(index, loop) if self.lines[index] else is_inside
            if is_inside and "JUMP" in each.opname and each.argval in offsets and each.argval <= each.offset:
                back.append((index, offsets[each.argval]))
        on_own_lines = loop.body_line > loop.line and self.is_inside(end, loop)
        body = end if on_own_lines else back[-1][1] if back else start
        self.add(start, Moment.LOOP, loop.line)
        self.add(body, Moment.PASS, loop.line)
        entry = self.point(start)
        entry.sites_if_excused = [self.outline.site(Moment.LINE, loop.line)]
        entry.sites_if_excused += [self.outline.site(Moment.PASS, loop.line)] * (body == start)
        for index, target in back:
            if target == start and self.instructions[index].opname in _JUMPS:
                self.point(index).excuses = entry


def has_sites(code: CodeType) -> bool:
    """A comprehension is a part of its statement, and so is a lambda that calls nothing."""
    if code.co_name == "<lambda>":
        return any(dis.opname[operation].startswith("CALL") for operation in code.co_code[::2])
    return code.co_name not in _COMPREHENSIONS and not code.co_name.startswith(("<generic ", "__annotate__"))


def points_of(code: CodeType) -> dict[int, Point]:
    """By offset. `code` is plain, and its file is followed."""
    outline = outline_of(code.co_filename)
    if not outline.headers:  # A library whose text is missing.
        return {}
    finder = _Finder(code, outline)
    finder.add_frame_moments()
    if code.co_name != "<lambda>":
        finder.add_statements()
        finder.add_block_exits()
    for point in finder.points.values():
        point.sites.sort(key=lambda site: (site.moment >= Moment.LEAVE, site.moment > Moment.ENTER and site.line))
    return dict(finder.points)
