"""Decides when to search the heap, and keeps what the searches found."""

from types import FrameType

from ...advice.statements import Statements
from ...heap.growing import GrowthWatcher
from ...ledger.ledger import BEFORE_WATCHING, Block
from ...runtime.budgets import SCAN_SEARCHES, Budget
from ...runtime.guard import guarded
from ...runtime.records import Record
from ...runtime.usercode import Place, place_record
from ...ticks.loop import Loop
from .accumulators import graph_accumulators
from .collector import Collector
from .growth import DeviceGrowth
from .holders import Holder, find_holders

_ITERATIONS_BEFORE_LOOKING = 4
_ACCUMULATOR_CHECKS = (6, 40)
# A search reads private parts of frameworks, and every object of the program. The rate and the lines need neither.
_FAILED = "Holders are unknown"
_Line = tuple[str, Place | None]


def _rises(growth: DeviceGrowth, place: Place | None) -> int:
    """Batches of random size set a few records too, so bytes count only while they never fall."""
    levels = growth.lines[place]
    steady = levels.all_bytes.falls == 0
    return max(levels.old_blocks.new_highs, levels.all_bytes.new_highs - 1 if steady else 0)


class HolderSearches:
    def __init__(self, loop: Loop, statements: Statements, collector: Collector) -> None:
        self._loop = loop
        self._statements = statements
        self._collector = collector
        self._budget = Budget(SCAN_SEARCHES)
        self._rises_when_looked: dict[_Line, int] = {}
        self._holders: list[Holder] = []
        self._growth_watcher = GrowthWatcher()
        self._accumulators: list[Record] = []
        self._accumulator_checks = list(_ACCUMULATOR_CHECKS)
        self._searched_everything = False
        self.line_ended = self._growth_watcher.line_ended
        self.iteration_ended = self._growth_watcher.iteration_ended

    def look_if_due(
        self, devices: list[DeviceGrowth], frames: list[FrameType], iteration: int, settled_at: int, past_an_epoch: bool
    ) -> bool:
        if iteration < settled_at + _ITERATIONS_BEFORE_LOOKING:
            return False
        if self._accumulator_checks and iteration >= settled_at + self._accumulator_checks[0]:
            del self._accumulator_checks[0]
            if not self._accumulators:
                guarded(_FAILED, lambda: self._accumulators.extend(graph_accumulators(frames, self._statements)))()
        rises = self._suspects(devices, least=2)
        is_new = not rises.keys() <= self._rises_when_looked.keys()
        has_grown = any(count >= 4 * self._rises_when_looked.get(line, 0) for line, count in rises.items())
        # After a search of every object, another would take as long and find no more.
        worth_repeating = not self._searched_everything and (has_grown or (past_an_epoch and self._budget.allows()))
        if not (is_new or (rises and worth_repeating)):
            return False
        self._look(devices, rises, frames, iteration, settled_at)
        return True

    def look_at_all(
        self, devices: list[DeviceGrowth], frames: list[FrameType], iteration: int, settled_at: int
    ) -> None:
        """For a scan that ends now, perhaps too early for `look_if_due`."""
        rises = self._suspects(devices, least=1)
        if rises and not (self._searched_everything and rises.keys() <= self._rises_when_looked.keys()):
            self._look(devices, rises, frames, iteration, settled_at)

    @staticmethod
    def _suspects(devices: list[DeviceGrowth], least: int) -> dict[_Line, int]:
        rises = {(g.ledger.source.name, place): _rises(g, place) for g in devices for place in g.lines}
        return {line: count for line, count in rises.items() if count >= least}

    def _look(
        self,
        devices: list[DeviceGrowth],
        rises: dict[_Line, int],
        frames: list[FrameType],
        iteration: int,
        settled_at: int,
    ) -> None:
        started = self._budget.clock()
        self._rises_when_looked |= rises
        suspects = {
            address: (ledger.source.name, Block(ledger.sizes[address], origin))
            for ledger in (growth.ledger for growth in devices)
            for address, origin in ledger.origins.items()
            if origin.iteration != BEFORE_WATCHING and (ledger.source.name, origin.place) in rises
        }
        self._growth_watcher.clear()
        earlier = {holder.growing: holder.allocated_at for holder in self._holders if holder.growing}

        def search() -> None:
            self._holders = find_holders(
                suspects,
                frames,
                range(settled_at - 1, iteration),
                self._statements,
                self._all_objects,
                self._growth_watcher,
            )

        guarded(_FAILED, search)()
        for holder in self._holders:
            # A tensor that is replaced in each iteration has no line when the latest was not followed.
            if holder.allocated_at is None and (place := earlier.get(holder.growing or "")):
                holder.allocated_at = place
                holder.shares = [share | {"place": place_record(place)} for share in holder.shares]
        self._budget.spend_since(started)

    def _all_objects(self) -> list[object]:
        self._searched_everything = True
        return self._collector.all_objects()

    def record(self) -> Record:
        holders = [holder.record(self._statements, self._growth_watcher, self._loop) for holder in self._holders]
        return {"holders": holders, "accumulators": self._accumulators}

    def close(self) -> None:
        self._growth_watcher.clear()
