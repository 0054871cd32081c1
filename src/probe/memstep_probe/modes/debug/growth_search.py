"""Finds the line at which "Continue Until Memory Grows" stops, in a loop."""

from collections import Counter

from ...ledger.ledgers import Ledgers
from ...runtime.sizes import size_text
from ...runtime.usercode import Place


class GrowthSearch:
    """In a loop every forward pass adds memory. The line that grows is the one whose live bytes rise with the floor."""

    def __init__(self, ledgers: Ledgers) -> None:
        self._ledgers = ledgers
        ledgers.open(self, insists=True)
        ledgers.settle()
        self._iteration = 0
        self._floors: dict[str, int] = {}
        self._by_line: dict[str, Counter[Place | None]] = {}
        self.found: tuple[Place, str] | None = None

    def iteration_ended(self) -> None:
        self._ledgers.update(self._ledgers.follower.running)
        self._iteration += 1
        for ledger in self._ledgers.all:
            name, by_line, floor = ledger.source.name, ledger.bytes_by_line(), ledger.source.allocated()
            rise, grown = floor - self._floors.get(name, 0), by_line - self._by_line.get(name, Counter())
            place = max(filter(None, grown), key=grown.__getitem__, default=None)
            # The first iteration is a part of one, and the second replaces what was alive before the search.
            if self._iteration > 2 and rise > 0 and place and not self.found:
                self.found = place, f"Memory on {name} grew by {size_text(rise)} in an iteration, from this line"
            self._floors[name], self._by_line[name] = max(floor, self._floors.get(name, 0)), by_line

    def close(self) -> None:
        self._ledgers.close(self)
