"""Reads every device between two lines."""

from operator import sub
from typing import Any

from .devices import Devices
from .gauge import Watcher
from .source import Counters, Source, peak_between

Movement = tuple[list[int], list[int]]
"""Each device's change, and its highest rise on the way."""

_LINES = Watcher.LINES


class LineReadings:
    """Its lists are in the order of `Devices.known`. Each is replaced and never changed, so it can be kept."""

    def __init__(self, devices: Devices) -> None:
        self._devices = devices
        self.levels: list[int] = []
        self.peaks: list[int] = []
        """The highest that is known since the reading before."""
        self.counters: list[Any] = []
        """Empty unless a device has counters and no gauge."""
        self.highest: dict[Source, int] = {}
        """Of the devices with no gauge, until the timeline takes it."""

    def read(self) -> Movement | None:
        """Since the last reading, if anything has happened. Plain loops are quickest for so few devices."""
        levels: list[int] = []
        peaks = []
        counters: list[Any] = []
        for source in self._devices.in_use():
            if gauge := source.gauge:
                levels.append(gauge.level())
                peaks.append(gauge.highest(_LINES))
                continue
            if read := source.counters():
                index = len(levels)
                before = self.counters[index] if index < len(self.counters) else Counters()
                counters += [*[None] * (index - len(counters)), read]
                levels.append(read.current)
                peaks.append(peak_between(before, read) or read.current)
            else:
                levels.append(source.allocated())
                peaks.append(levels[-1])
            self.highest[source] = max(peaks[-1], self.highest.get(source, 0))
        earlier, self.levels, self.peaks, self.counters = self.levels, levels, peaks, counters
        if earlier == levels == peaks:
            return None
        if len(earlier) < len(levels):
            earlier = [*earlier, *[0] * (len(levels) - len(earlier))]
        return list(map(sub, levels, earlier)), list(map(sub, peaks, earlier))
