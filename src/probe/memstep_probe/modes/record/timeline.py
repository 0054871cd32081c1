"""Each device's totals over iterations and time."""

from dataclasses import dataclass, field
from time import perf_counter

from ...ledger.devices import Devices
from ...ledger.gauge import Watcher
from ...ledger.source import Source
from ...runtime.records import Record

_ENDS_WITH_A_POINT_EACH = 300
_LONGEST_STRETCH_SECONDS = 0.4
_NEARLY_FULL = 0.8


@dataclass(slots=True, eq=False)
class _Track:
    source: Source
    capacity: int | None
    allocated: int = 0
    reserved: int | None = None
    floor: int | None = None
    peak: int = 0
    peak_counter: int = 0
    highest_floor: int = 0
    points: list[Record] = field(default_factory=list)
    is_new: bool = True

    def read(self) -> None:
        if gauge := self.source.gauge:
            self.allocated, self.peak = gauge.level(), max(self.peak, gauge.highest(Watcher.TIMELINE))
        elif counters := self.source.counters():
            self.allocated, self.reserved = counters.current, counters.reserved
            if counters.peak != self.peak_counter:  # It rose or was reset, so it was reached in this stretch.
                self.peak_counter = counters.peak
                self.peak = max(self.peak, self.peak_counter)
        else:
            self.allocated = self.source.allocated()
        if self.allocated > self.peak:
            self.peak = self.allocated

    def take(self) -> Record:
        said_once = {"peaksAreSampled": True} if self.is_new and not self.source.gauge else {}
        points, self.points, self.is_new = self.points, [], False
        return {"device": self.source.name, "capacityBytes": self.capacity, "points": points, **said_once}


class Timeline:
    def __init__(self, devices: Devices, seen_between_lines: dict[Source, int]) -> None:
        self._devices = devices
        self._seen_between_lines = seen_between_lines
        self._tracks: list[_Track] = []
        self._started = self._stretch_ends = perf_counter()
        self.iteration = self._loops_ended = 0
        devices.peaks_resetting.listen(self._read)

    @property
    def seconds(self) -> float:
        return round(perf_counter() - self._started, 4)

    def _read(self) -> list[_Track]:
        known = self._devices.in_use()
        if len(known) > len(self._tracks):
            self._tracks += (_Track(each, each.capacity()) for each in known[len(self._tracks) :])
        for track in self._tracks:
            track.read()
        return self._tracks

    def iteration_ended(self, completed: int) -> bool:
        """Returns whether a device's floor is higher than it has ever been."""
        self.iteration = completed
        rose = False
        for track in self._read():
            level = track.allocated
            if track.floor is None or level < track.floor:
                track.floor = level
            if level > track.highest_floor:
                track.highest_floor, rose = level, True
        self._end_stretch_if_due(completed)
        return rose

    def loop_ended(self) -> None:
        """It gives no floor: the loop's iterator is gone, so the level is not like the others."""
        self._read()
        self._loops_ended += 1
        self._end_stretch_if_due(self._loops_ended)
        self.iteration += 1

    def _end_stretch_if_due(self, count: int) -> None:
        if count <= _ENDS_WITH_A_POINT_EACH or perf_counter() > self._stretch_ends:
            self._end_stretch()

    def is_nearly_full(self) -> bool:
        return any(each.capacity and (each.reserved or 0) > _NEARLY_FULL * each.capacity for each in self._tracks)

    def levels(self) -> dict[str, int]:
        return {track.source.name: track.allocated for track in self._tracks}

    def _end_stretch(self) -> None:
        seconds = self.seconds
        self._stretch_ends = perf_counter() + min(_LONGEST_STRETCH_SECONDS, seconds / 300)
        for track in self._tracks:
            if track.source.gauge:
                track.reserved = track.source.reserved()
            track.peak = max(track.peak, self._seen_between_lines.pop(track.source, 0))
            point = {"iteration": self.iteration, "seconds": seconds, "allocatedBytes": track.allocated}
            track.points.append(
                point | {"floorBytes": track.floor, "peakBytes": track.peak, "reservedBytes": track.reserved}
            )
            track.floor, track.peak = None, 0

    def take(self, read_now: bool) -> list[Record]:
        """The points since the last call. `read_now` adds one for this moment, wherever in an iteration it is."""
        if read_now:
            self._read()
            self._end_stretch()
        return [track.take() for track in self._tracks if track.points]
