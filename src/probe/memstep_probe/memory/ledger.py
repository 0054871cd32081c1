"""Knows, for each live block of a device, the user's line that allocated it and the iteration in which it did."""

from collections import Counter
from typing import NamedTuple

from .. import records
from ..lines.sites import Place
from .cuda import CudaAllocator, live_blocks
from .devices import Allocator, Devices
from .history import MAX_ENTRIES, History, Snapshot, segments_of

BEFORE_WATCHING = -1


class Origin(NamedTuple):
    place: Place | None
    """None when no line of the user's was being followed."""
    iteration: int


class Block(NamedTuple):
    size: int
    origin: Origin


class Ledger:
    def __init__(self, allocator: Allocator) -> None:
        self.allocator = allocator
        self.blocks: dict[int, Block] = {}
        self.lists_blocks = True
        self.live: dict[Origin, list[int]] = {}
        """Blocks and bytes."""
        self.allocated: Counter[Place | None] = Counter()
        """Bytes that each line has been seen to allocate, freed since or not."""
        self._sizes: dict[int, int] = {}
        self._marks: list[tuple[int, Origin]] = []
        self._count_at_restart = 0

    def compare(self, origin: Origin) -> None:
        """Gives `origin` to each block that the allocator lists and the ledger does not."""
        if self.lists_blocks:
            try:
                self._update(self.allocator.blocks(), {}, origin)
            except RuntimeError as error:
                self.lists_blocks = False
                records.report_failure(f"The blocks on {self.allocator.name} cannot be listed, only their total", error)

    def _update(self, sizes: dict[int, int], origins: dict[int, Origin], otherwise: Origin) -> None:
        earlier = self._sizes
        if sizes == earlier and not origins:
            return
        self._sizes = sizes
        changed = {address for address, _ in sizes.items() ^ earlier.items()} | origins.keys()
        for address in changed:
            if address in earlier:
                self._remove(address)
            if address in sizes:
                self._add(address, Block(sizes[address], origins.get(address, otherwise)))
                if address not in origins:
                    self.allocated[otherwise.place] += sizes[address]

    def _add(self, address: int, block: Block) -> None:
        self.blocks[address] = block
        totals = self.live.setdefault(block.origin, [0, 0])
        totals[0] += 1
        totals[1] += block.size

    def _remove(self, address: int) -> None:
        size, origin = self.blocks.pop(address)
        totals = self.live[origin]
        totals[0] -= 1
        totals[1] -= size
        if not totals[0]:
            del self.live[origin]

    def bytes_by_line(self) -> Counter[Place | None]:
        totals: Counter[Place | None] = Counter()
        for origin, (_, size) in self.live.items():
            if origin.iteration != BEFORE_WATCHING:
                totals[origin.place] += size
        return totals

    def forget_places(self, since_iteration: int) -> None:
        """Unwatched, a block may be replaced by another of its size at its address, which would inherit its line."""
        for address, (size, origin) in list(self.blocks.items()):
            if origin.place and origin.iteration >= since_iteration:
                self._remove(address)
                self._add(address, Block(size, Origin(None, origin.iteration)))

    def _allocation_count(self) -> int:
        assert isinstance(self.allocator, CudaAllocator)
        return int(self.allocator.statistics()["allocation"]["all"]["allocated"])

    def mark(self, origin: Origin) -> None:
        """Notes how far CUDA's history has come, so that `replay` can give `origin` to the entries up to here."""
        count = self._allocation_count()
        if count > (self._marks[-1][0] if self._marks else self._count_at_restart):
            self._marks.append((count, origin))

    def replay(self, snapshot: Snapshot, otherwise: Origin) -> None:
        assert isinstance(self.allocator, CudaAllocator)
        index = self.allocator.index
        trace = snapshot["device_traces"][index]
        allocations = [event for event in trace if event["action"] == "alloc"]
        # A full history has lost its start, and one that began late never had it.
        missing = max(0, self._allocation_count() - self._count_at_restart - len(allocations))
        count = self._count_at_restart + (missing if len(trace) >= MAX_ENTRIES or not self._sizes else 0)
        marks = self._marks[::-1]
        origins = {}
        for event in allocations:
            count += 1
            while marks and marks[-1][0] < count:
                marks.pop()
            origin = origins[event["addr"]] = marks[-1][1] if marks else otherwise
            self.allocated[origin.place] += event["size"]
        self._update(live_blocks(segments_of(snapshot, index)), origins, otherwise)

    def history_restarted(self) -> None:
        self._marks.clear()
        self._count_at_restart = self._allocation_count()


class Ledgers:
    """A ledger for each device in use. CUDA's follow the allocator's history, which also sees an address reused."""

    def __init__(self, devices: Devices, history: History) -> None:
        self._devices = devices
        self._history = history
        self.all: list[Ledger] = []
        self._cuda: list[Ledger] = []
        self._add_new_devices(Origin(None, BEFORE_WATCHING))

    def _add_new_devices(self, origin: Origin) -> None:
        for allocator in self._devices.in_use()[len(self.all) :]:
            self._replay_history(origin)
            ledger = Ledger(allocator)
            ledger.compare(origin)
            self.all.append(ledger)
            if isinstance(allocator, CudaAllocator):
                self._cuda.append(ledger)
                self._restart_history()

    def _restart_history(self) -> None:
        self._history.restart()
        for ledger in self._cuda:
            ledger.history_restarted()

    def _replay_history(self, origin: Origin) -> None:
        snapshot = self._history.snapshot() if self._cuda else None
        if snapshot:
            for ledger in self._cuda:
                ledger.replay(snapshot, origin)

    def line_ended(self, origin: Origin) -> None:
        for ledger in self.all:
            if self._history.recording and ledger in self._cuda:
                ledger.mark(origin)
            else:
                ledger.compare(origin)

    def bring_up_to_date(self, origin: Origin) -> None:
        """`origin` goes to what was allocated since the last line ended."""
        self._add_new_devices(origin)
        self._replay_history(origin)
        for ledger in self.all:
            if not (self._history.recording and ledger in self._cuda):
                ledger.compare(origin)
        if self._cuda:
            self._restart_history()

    def close(self) -> None:
        self._history.stop()
