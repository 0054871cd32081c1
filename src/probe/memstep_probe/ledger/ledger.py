"""Knows, for each live block of one device, the user's line that allocated it and the iteration in which it did."""

from collections import Counter, defaultdict
from operator import itemgetter
from typing import NamedTuple

from ..runtime import records
from ..runtime.budgets import effort
from ..runtime.usercode import Place
from .history import Stretch
from .source import Source

BEFORE_WATCHING = -1


class Stamp(NamedTuple):
    """One execution of a line."""

    place: Place | None
    """None when no line of the user's was being followed."""
    iteration: int
    serial: int
    """With its address, this tells a block from any other."""


class Origin:
    """A stamp's blocks that are still alive."""

    __slots__ = ("count", "iteration", "place", "serial", "size")

    def __init__(self, stamp: Stamp) -> None:
        self.place, self.iteration, self.serial = stamp
        self.count = self.size = 0


class Block(NamedTuple):
    size: int
    origin: Origin


class Ledger:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.sizes: dict[int, int] = {}
        self.origins: dict[int, Origin] = {}
        self.watched: dict[Origin, None] = {}
        """The origins since `settle` that have live blocks. Idle memory from before costs nothing."""
        self.total = 0
        self.allocated: Counter[Place | None] = Counter()
        """Bytes that each line has been seen to allocate, freed since or not."""
        self.holds_off = False
        """Set while listing the blocks would show in the program's own history."""
        self.doubtful_from: int | None = None
        """Unwatched, a young block may be replaced by another of its size at its address. This is the first serial."""
        self._can_list_blocks = True
        self._is_listed = False
        self._marks: list[tuple[int, Stamp]] = []

    @property
    def lists_blocks(self) -> bool:
        return self._can_list_blocks and not self.holds_off

    def blocks(self) -> dict[int, Block]:
        return {address: Block(size, self.origins[address]) for address, size in self.sizes.items()}

    def settle(self) -> None:
        """What is alive now is from before the watch. It keeps its lines."""
        for origin in self.watched:
            origin.iteration = BEFORE_WATCHING
        self.watched = {}

    def bytes_by_line(self) -> Counter[Place | None]:
        totals: Counter[Place | None] = Counter()
        for origin in self.watched:
            totals[origin.place] += origin.size
        return totals

    def catch_up(self, stamp: Stamp) -> None:
        """Gives `stamp` to each block that is new since the last call."""
        if not self._can_list_blocks:
            return
        changes = self.source.changes()
        if changes is None or not self._is_listed:
            self._forget_doubtful_places()
            changes = self._differences(self._list())
        self.doubtful_from = None
        if changes:
            self.allocated[stamp.place] += self._book(changes, stamp)

    def _list(self) -> dict[int, int]:
        self._is_listed = True
        self._marks.clear()
        try:
            return {} if self.holds_off else self.source.blocks()
        except RuntimeError as error:
            self._can_list_blocks = False
            if not isinstance(error, NotImplementedError):
                records.report_failure(f"The blocks on {self.source.name} cannot be listed, only their total", error)
            return {}

    def _forget_doubtful_places(self) -> None:
        if self.doubtful_from is not None and self.source.reuses_addresses:
            for origin in self.watched:
                if origin.serial >= self.doubtful_from:
                    origin.place = None

    def _differences(self, listed: dict[int, int]) -> dict[int, int]:
        if listed == self.sizes:
            return {}
        freed = dict.fromkeys(self.sizes.keys() - listed.keys(), 0)
        return freed | dict(listed.items() - self.sizes.items())

    def _book(self, changes: dict[int, int], stamp: Stamp) -> int:
        """Returns the bytes of the new blocks."""
        effort.steps += len(changes)
        for address in changes.keys() & self.sizes.keys():
            size, earlier = self.sizes.pop(address), self.origins.pop(address)
            self.total -= size
            earlier.count -= 1
            earlier.size -= size
            if not earlier.count:
                self.watched.pop(earlier, None)
        new = {address: size for address, size in changes.items() if size > 0}
        if not new:
            return 0
        origin = Origin(stamp)
        origin.count, origin.size = len(new), sum(new.values())
        self.sizes |= new
        self.origins |= dict.fromkeys(new, origin)
        self.total += origin.size
        self.watched[origin] = None
        return origin.size

    def mark(self, stamp: Stamp) -> None:
        """Notes how far the history has come, so that `replay` can give `stamp` to the entries up to here."""
        count = self.source.allocations()
        if not self._marks or count > self._marks[-1][0]:
            self._marks.append((count, stamp))

    def replay(self, stretch: Stretch, otherwise: Stamp) -> None:
        allocations = list(filter(itemgetter(1), stretch.entries))
        first, start = stretch.after.allocations - len(allocations), 0
        marks, self._marks, self.doubtful_from = self._marks, [], None
        stamps: dict[int, Stamp] = {}
        for count, stamp in (*marks, (stretch.after.allocations, otherwise)):
            if during := allocations[start : max(0, count - first)]:
                start += len(during)
                stamps |= dict.fromkeys(map(itemgetter(0), during), stamp)
                self.allocated[stamp.place] += sum(map(itemgetter(1), during))
        changes = self._differences(stretch.blocks) if stretch.is_whole else stretch.blocks
        by_stamp: defaultdict[Stamp, dict[int, int]] = defaultdict(dict)
        for address in changes.keys() | (stamps.keys() & stretch.blocks.keys()):
            by_stamp[stamps.get(address, otherwise)][address] = stretch.blocks.get(address, 0)
        for stamp, part in by_stamp.items():
            self._book(part, stamp)
        if not stretch.is_whole and self.total != stretch.after.current:  # Another thread allocated during a cut.
            self.catch_up(otherwise._replace(place=None))
