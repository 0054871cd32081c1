"""Each statement's totals on each device."""

from dataclasses import dataclass

from ..runtime.records import Record
from ..runtime.usercode import Place, place_record


@dataclass(slots=True, eq=False)
class Total:
    net: int = 0
    own: int = 0
    largest: int = 0
    peak: int | None = None

    def add_peak(self, rise: int) -> None:
        if self.peak is None or rise > self.peak:
            self.peak = rise


class Line:
    __slots__ = ("hits", "place", "sampled", "totals")

    def __init__(self, place: Place) -> None:
        self.place = place
        self.hits = 0
        self.sampled = False
        self.totals: list[Total] = []
        """In the order in which the devices came into use."""

    def records(self, devices: list[str], rank: Record) -> list[Record]:
        return [
            {
                **(place_record(self.place) or {}),
                **rank,
                "device": device,
                "hits": self.hits,
                "netBytes": total.net,
                "ownBytes": total.own,
                "largestBytes": total.largest,
                "peakBytes": total.peak,
                "sampled": self.sampled,
            }
            for device, total in zip(devices, self.totals if self.hits else (), strict=False)
        ]
