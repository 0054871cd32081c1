"""Knows, for each live block of a device, the user's line that allocated it and the iteration in which it did."""

from collections import Counter
from typing import NamedTuple

from .. import records
from ..lines.sites import Place
from .allocator import Allocator
from .cuda import CudaAllocator, live_blocks
from .devices import Devices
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
        self._can_list_blocks = True
        self.holds_off = False
        """Set while listing the blocks would show in the program's own history."""
        self.live: dict[Origin, list[int]] = {}
        """Blocks and bytes."""
        self.allocated: Counter[Place | None] = Counter()
        """Bytes that each line has been seen to allocate, freed since or not."""
        self._sizes: dict[int, int] = {}
        self._marks: list[tuple[int, Origin]] = []
        self._count_at_restart = 0
        self._bytes_at_restart = 0

    @property
    def lists_blocks(self) -> bool:
        return self._can_list_blocks and not self.holds_off

    def compare(self, origin: Origin) -> None:
        """Gives `origin` to each block that the allocator lists and the ledger does not."""
        if self.holds_off:
            self._update({}, {}, origin)
        elif self._can_list_blocks:
            try:
                self._update(self.allocator.blocks(), {}, origin)
            except RuntimeError as error:
                self._can_list_blocks = False
                if not isinstance(error, NotImplementedError):
                    what = f"The blocks on {self.allocator.name} cannot be listed, only their total"
                    records.report_failure(what, error)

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

    def bytes_by_line(self, with_earlier: bool = False) -> Counter[Place | None]:
        """`with_earlier` counts the blocks from before the watch too, which have no line."""
        totals: Counter[Place | None] = Counter()
        for origin, (_, size) in self.live.items():
            if with_earlier or origin.iteration != BEFORE_WATCHING:
                totals[origin.place] += size
        return totals

    def forget_places(self, since_iteration: int) -> None:
        """Unwatched, a block may be replaced by another of its size at its address, which would inherit its line."""
        for address, (size, origin) in list(self.blocks.items()):
            if origin.place and origin.iteration >= since_iteration:
                self._remove(address)
                self._add(address, Block(size, Origin(None, origin.iteration)))

    def learn_places(self, other: "Ledger") -> None:
        """Takes the lines of the blocks that `other` has seen allocated."""
        for address, (size, origin) in other.blocks.items():
            if origin.iteration != BEFORE_WATCHING and (own := self.blocks.get(address)) and own.size == size:
                self._remove(address)
                self._add(address, Block(size, Origin(origin.place, own.origin.iteration)))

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
        self._count_at_restart, self._bytes_at_restart = self._allocation_count(), self.allocator.allocated()

    @property
    def changed_since_restart(self) -> bool:
        return (self._count_at_restart, self._bytes_at_restart) != (
            self._allocation_count(),
            self.allocator.allocated(),
        )


class Ledgers:
    """A ledger for each device in use. CUDA's follow the allocator's history, which also sees an address reused."""

    def __init__(self, devices: Devices, history: History, passive: bool = False) -> None:
        """A `passive` one lists no CUDA blocks while the program records the history, since that adds an entry."""
        self._passive = passive
        self._devices = devices
        self._history = history
        self.all: list[Ledger] = []
        self._cuda: list[Ledger] = []
        self._running = Origin(None, BEFORE_WATCHING)
        """Goes to what is found to have been allocated since the last line ended."""
        history.readers.append(self)
        self._add_new_devices()

    @property
    def _reads_history(self) -> bool:
        return self._history.recording and self in self._history.readers

    def _compare(self, ledger: Ledger, origin: Origin) -> None:
        held_off = ledger.holds_off
        ledger.holds_off = (
            self._passive and self._history.program_owns_it and isinstance(ledger.allocator, CudaAllocator)
        )
        ledger.compare(Origin(None, origin.iteration) if held_off else origin)

    def _add_new_devices(self) -> None:
        for allocator in self._devices.in_use()[len(self.all) :]:
            ledger = Ledger(allocator)
            self._compare(ledger, self._running)
            self.all.append(ledger)
            if isinstance(allocator, CudaAllocator):
                ledger.history_restarted()
                self._cuda.append(ledger)
                if self in self._history.readers:
                    self._history.restart(self)

    def history_ends(self) -> None:
        changed = [ledger for ledger in self._cuda if ledger.changed_since_restart or not self._history.recording]
        snapshot = self._history.snapshot() if changed else None
        for ledger in changed:
            if snapshot:
                ledger.replay(snapshot, self._running)
            else:
                self._compare(ledger, self._running)

    def history_restarted(self) -> None:
        for ledger in self._cuda:
            ledger.history_restarted()

    def line_ended(self, origin: Origin) -> None:
        self._running = origin
        if len(self._devices.known) > len(self.all):
            self._add_new_devices()
        for ledger in self.all:
            if self._reads_history and ledger in self._cuda:
                ledger.mark(origin)
            else:
                self._compare(ledger, origin)
        self._running = Origin(None, origin.iteration)

    def bring_up_to_date(self, origin: Origin) -> None:
        """`origin` goes to what was allocated since the last line ended."""
        self._running = origin
        self._add_new_devices()
        is_open = self in self._history.readers
        for ledger in self.all:
            if not (is_open and ledger in self._cuda):
                self._compare(ledger, origin)
        if is_open and self._cuda:
            self._history.restart(self)
        self._running = Origin(None, origin.iteration)

    def close(self) -> None:
        if self in self._history.readers:
            self._history.readers.remove(self)
        self._history.stop(self)

    def reopen(self, origin: Origin) -> None:
        """`origin` goes to what was allocated while they were closed."""
        self.bring_up_to_date(origin)
        self.history_restarted()
        self._history.readers.append(self)
        if self._cuda:
            self._history.restart(self)
