"""One run of a statement, or what is left of one after `yield`, `await` or the block of a `with`."""

from dataclasses import dataclass
from itertools import zip_longest
from types import CodeType, FrameType
from typing import Any

from ..runtime.usercode import is_library
from .line_totals import Line, Phase


@dataclass(slots=True, eq=False)
class Execution:
    """Its lists are by device, and empty until memory moves."""

    line: Line
    frame_id: int
    code: CodeType
    is_new: bool
    phase: Phase
    counters: list[Any]
    positions: list[int | None] | None
    """Of the gauges at its start. Kept for a line's first few executions only."""
    deltas: list[int]
    rises: list[int]
    own: list[int]
    """The part of `deltas` that no followed line accounts for."""
    may_go_on: bool
    spoiled: bool = False
    rises_are_spoiled: bool = False
    caused_a_stop: bool = False
    has_ended: bool = False
    of_libraries: list[int] | None = None
    """The part of `deltas` that is the own of followed libraries' lines."""

    @property
    def in_library(self) -> bool:
        return is_library(self.line.place[0])

    def is_on_the_stack_of(self, frame: FrameType | None) -> bool:
        while frame is not None and (id(frame) != self.frame_id or frame.f_code is not self.code):
            frame = frame.f_back
        return frame is not None

    def widen(self, devices: int) -> None:
        missing = [0] * (devices - len(self.deltas))
        self.deltas += missing
        self.rises += missing
        self.own += missing

    def add(self, changes: list[int], rises: list[int], is_own: bool) -> None:
        deltas, highest = self.deltas, self.rises
        if len(deltas) < len(changes):
            self.widen(len(changes))
        for index, change in enumerate(changes):
            if (rise := deltas[index] + rises[index]) > highest[index]:
                highest[index] = rise
            deltas[index] += change
            if is_own:
                self.own[index] += change

    def include(self, called: "Execution") -> None:
        if called.deltas:
            self.add(called.deltas, called.rises, is_own=False)
            self.rises_are_spoiled |= called.rises_are_spoiled
            if called.in_library:
                self.of_libraries = _sum(self.of_libraries or [], called.own, called.of_libraries or [])

    def take_over(self, called: "Execution") -> None:
        """As if its line had not been followed."""
        called.has_ended = True
        self.include(called)
        if not called.in_library:
            called.adopt_what_libraries_did()
            self.own = _sum(self.own, called.own)

    def adopt_what_libraries_did(self) -> None:
        """Following a library leaves the figures of the user's lines as they would be without."""
        if self.of_libraries and not self.in_library:
            self.own = _sum(self.own, self.of_libraries)


def _sum(*by_device: list[int]) -> list[int]:
    return [sum(each) for each in zip_longest(*by_device, fillvalue=0)]
