"""Which lines the floor's rise is owed to, from the iterations in which every block's line is known anyway."""

from collections import Counter, deque
from time import perf_counter
from types import FrameType

from ...ledger.ledgers import Ledgers
from ...runtime import exits, records
from ...runtime.usercode import Place, place_record

_WARM_UP_ITERATIONS = 2
_ITERATIONS_KEPT = 50
_LINES_KEPT = 10
_WRITE_SECONDS = 10

ByLine = Counter[Place | None]


class GrowthLines:
    def __init__(self, ledgers: Ledgers) -> None:
        self._ledgers = ledgers
        self._iterations = 0
        self._window: int | None = None
        self._earlier: dict[str, ByLine] = {}
        self._changes: dict[str, deque[ByLine]] = {}
        self._unwritten: set[str] = set()
        self._written_at = perf_counter()
        exits.register("The lines that grow are unknown", self._write)

    def iteration_ended(self, frame: FrameType) -> None:
        self._iterations += 1
        window = self._ledgers.closings if self._ledgers.is_open else None
        # Only after a whole followed iteration does each block that the next will replace have its line.
        is_known = window is not None and window == self._window and self._iterations > _WARM_UP_ITERATIONS
        self._window = window
        if not (is_known or self._earlier or self._unwritten):
            return
        ledgers = self._ledgers.all if is_known else []
        now = {ledger.source.name: ledger.bytes_by_line() for ledger in ledgers}
        for device in now.keys() & self._earlier.keys():
            change = now[device].copy()
            change.subtract(self._earlier[device])
            # A line that replaces blocks of unknown origin, as in a ring buffer, would seem to grow.
            if change[None] >= 0:
                self._changes.setdefault(device, deque(maxlen=_ITERATIONS_KEPT)).append(change)
                self._unwritten.add(device)
        self._earlier = now
        if self._unwritten and perf_counter() > self._written_at + _WRITE_SECONDS:
            self._write()

    def _write(self) -> None:
        self._written_at = perf_counter()
        while self._unwritten:
            device = self._unwritten.pop()
            total: ByLine = Counter()
            for change in self._changes[device]:
                total.update(change)
            rises = [(place_record(place), size) for place, size in (+total).most_common(_LINES_KEPT)]
            growth = {"device": device, **records.rank(), "iterations": len(self._changes[device])}
            records.write("growth", growth={**growth, "lines": [{**at, "bytes": size} for at, size in rises if at]})
