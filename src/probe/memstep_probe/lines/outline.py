"""Where a file's statements and loops lie. A file is parsed only once its code runs."""

import ast
from bisect import bisect_right
from typing import Any, NamedTuple

from ..runtime.garbage import no_automatic_collection
from ..runtime.usercode import Place, parse_quietly, text_of
from .sites import Moment, Site

_LOOPS = (ast.For, ast.AsyncFor, ast.While)


class Header(NamedTuple):
    """A statement, without the statements inside it."""

    line: int
    kind: type[ast.stmt]
    body_line: int
    last_line: int
    """Of its first block. Both are `line` for a simple statement."""


class Outline:
    def __init__(self, file: str, text: str) -> None:
        self._file = file
        self._sites: dict[tuple[Moment, int], Site] = {}
        self.headers: dict[int, Header] = {}
        """By each of their lines. Of several on one line, the first stands for all."""
        self._add_block(parse_quietly(text).body)
        starts = {header.line: header for header in self.headers.values()}
        self._starts = sorted(starts)
        self.loops = [self.site(Moment.PASS, line) for line in self._starts if starts[line].kind in _LOOPS]

    def _add_block(self, block: list[Any]) -> None:
        for node in block:
            body = getattr(node, "body", None)
            inner = body or [case.pattern for case in getattr(node, "cases", ())]
            if isinstance(node, ast.stmt) and not _does_nothing(node):
                last = body[-1].end_lineno if body else node.lineno
                header = Header(node.lineno, type(node), body[0].lineno if body else node.lineno, last)
                end = max(node.lineno, _first_line(inner[0]) - 1) if inner else node.end_lineno or node.lineno
                for line in range(_first_line(node), end + 1):
                    self.headers.setdefault(line, header)
            for part in ("body", "cases", "handlers", "orelse", "finalbody") if inner else ():
                self._add_block(getattr(node, part, []))

    def site(self, moment: Moment, line: int) -> Site:
        site = self._sites.get((moment, line))
        if site is None:
            last_line = self.headers[line].last_line if line in self.headers else line
            site = self._sites[moment, line] = Site(moment, (self._file, line), last_line)
        return site

    def statement_at(self, line: int) -> Place:
        if line in self.headers:
            return self._file, self.headers[line].line
        index = bisect_right(self._starts, line)
        return self._file, self._starts[index - 1] if index else line


def _does_nothing(node: ast.stmt) -> bool:
    return (
        (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant))
        or (isinstance(node, ast.AnnAssign) and node.value is None)
        or (isinstance(node, ast.ImportFrom) and node.module == "__future__")
    )


def _first_line(node: Any) -> int:
    return int((getattr(node, "decorator_list", None) or [node])[0].lineno)


_outlines: dict[str, tuple[str, Outline]] = {}


def outline_of(file: str) -> Outline:
    text, known = text_of(file), _outlines.get(file)
    if known is None or known[0] is not text:
        with no_automatic_collection():  # A tree's many nodes would set off several.
            known = _outlines[file] = text, Outline(file, text)
    return known[1]
