"""Measures from the moment at which the program resumes to its next stop."""

from collections import defaultdict

from ...ledger.collected import CollectedBytes
from ...ledger.devices import Devices
from ...ledger.history import Stretch
from ...ledger.source import Counters, Source, peak_between
from ...runtime.records import Record


class StopMeter:
    def __init__(self, devices: Devices) -> None:
        self._devices = devices
        self._collected = CollectedBytes(devices)
        self._start_bytes: dict[str, int] = {}
        self._starts: dict[Source, Counters | None] = {}
        self._stretches: defaultdict[Source, list[Stretch]] = defaultdict(list)

    def resume(self, stepping: bool) -> None:
        """History is on only for a step: left on, it would slow the program that the user lets run."""
        history = self._devices.history
        self._start_bytes = self._devices.allocated()
        self._starts = {source: source.counters() for source in self._devices.known}
        self._collected.take()
        if stepping:
            history.open(self, needs_levels=True)
        else:
            history.close(self)
        history.stretch_ended.listen(self._stretch_ended, stepping)
        self._stretches.clear()

    def _stretch_ended(self, source: Source, stretch: Stretch) -> None:
        self._stretches[source].append(stretch)

    def _peak(self, source: Source) -> int | None:
        before, after = self._starts.get(source) or Counters(), source.counters()
        peak = after and peak_between(before, after)
        if peak is not None or after is None:
            return peak
        self._devices.history.cut()
        levels = [level for stretch in self._stretches[source] for level in stretch.levels() or ()]
        return max([before.current, *levels]) if len(levels) == after.allocations - before.allocations else None

    def read(self) -> list[Record]:
        return [
            {
                "device": source.name,
                "allocatedBytes": source.allocated(),
                "reservedBytes": source.reserved(),
                "resumedAtBytes": self._start_bytes.get(source.name, 0),
                "peakBytes": self._peak(source),
                "collectedBytes": self._collected.totals.get(source.name, 0),
            }
            for source in self._devices.in_use()
        ]
