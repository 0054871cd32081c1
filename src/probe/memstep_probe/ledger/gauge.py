"""A device's level and high-water marks, kept at every allocation, apart from the program's own peak counter."""

from collections.abc import Iterator
from enum import IntEnum
from typing import Protocol


class Watcher(IntEnum):
    """Each has a mark of its own."""

    LINES = 0
    TIMELINE = 1
    STOPS = 2
    MODULES = 3


class Gauge(Protocol):
    def level(self) -> int:
        """The allocated bytes, at next to no cost."""

    def highest(self, watcher: Watcher) -> int:
        """The highest level since this watcher last asked."""

    def positions(self) -> Iterator[int]:
        """`position` without end, and with no Python code run."""

    def entries_since(self, position: int) -> tuple[list[int], list[int]] | None:
        """An address and a signed size for each position; both 0 for another device's. None if too long ago."""

    def position(self) -> int: ...

    def changes_since(self, position: int) -> dict[int, int] | None:
        """Blocks made or freed, as `Source.changes` gives them. None if that was too long ago."""


def made_and_alive(gauge: Gauge, position: int) -> int | None:
    """For a line that ends at the level at which it began, this is also what it has freed of older memory."""
    changes = gauge.changes_since(position)
    return None if changes is None else sum(size for size in changes.values() if size > 0)
