"""Every allocation and release on one device over a stretch, which tells what was alive at any point of it."""

from array import array
from collections.abc import Iterator
from itertools import accumulate, repeat

from .source import Source

_MOST_ENTRIES = 1_000_000


class Trail:
    """A point is a count of entries. Without a gauge, or once entries have been lost, the trail goes no further."""

    def __init__(self, source: Source) -> None:
        self.source, self._gauge = source, source.gauge
        self._origin = self._gauge.position() if self._gauge else 0
        self._first_level = self.level()
        self._addresses, self._sizes = array("q"), array("q")
        self.is_whole = self._gauge is not None

    def __len__(self) -> int:
        return len(self._sizes)

    def level(self) -> int:
        return self._gauge.level() if self._gauge else self.source.allocated()

    def points(self) -> Iterator[int]:
        """The present point, without end, and with no Python code run."""
        return map(self._origin.__rsub__, self._gauge.positions()) if self._gauge else repeat(0)

    def catch_up(self) -> None:
        if self._gauge and self.is_whole:
            entries = self._gauge.entries_since(self._origin + len(self)) if len(self) < _MOST_ENTRIES else None
            self.is_whole = entries is not None
            if entries:
                self._addresses.extend(entries[0])
                self._sizes.extend(entries[1])

    def levels(self) -> list[int]:
        """At each point."""
        return list(accumulate(self._sizes, initial=self._first_level))

    def changed_between(self, first: int, second: int) -> set[int]:
        """Any other address has the same block at both points, or none."""
        return set(self._addresses[min(first, second) : max(first, second)])

    def made_and_alive(self, point: int) -> dict[int, tuple[int, int]]:
        """By address, the point just before each block was made, and its size."""
        latest = dict(zip(self._addresses[:point], range(point), strict=False))
        return {address: (index, self._sizes[index]) for address, index in latest.items() if self._sizes[index] > 0}
