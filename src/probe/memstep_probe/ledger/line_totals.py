"""Each statement's totals on each device, and which of its executions is typical."""

from dataclasses import dataclass, field
from enum import IntEnum

from ..runtime.records import Record
from ..runtime.usercode import Place, place_record

_MOST_DISTINCT_DELTAS = 200


class Phase(IntEnum):
    """Executions of different phases are never mixed. The first that a line runs in gives its figure."""

    IN_LOOP = 0
    OUTSIDE = 1
    IN_LOOP_WITHOUT_GRADIENTS = 2
    OUTSIDE_WITHOUT_GRADIENTS = 3


@dataclass(slots=True, eq=False)
class Deltas:
    counts: dict[int, int] = field(default_factory=dict)
    latest: int = 0
    highest_rise: int | None = None
    replaced: int | None = None
    """What the latest execution that changed nothing had made, and so had freed too."""

    def add(self, delta: int, rise: int | None) -> None:
        counts = self.counts
        if delta in counts:
            counts[delta] += 1
        else:
            if len(counts) >= _MOST_DISTINCT_DELTAS:
                self._thin()
            counts[delta] = 1
        self.latest = delta
        if rise is not None and (self.highest_rise is None or rise > self.highest_rise):
            self.highest_rise = rise

    def withdraw(self, delta: int) -> None:
        if self.counts.get(delta, 0) > 1:
            self.counts[delta] -= 1
        else:
            self.counts.pop(delta, None)

    def _thin(self) -> None:
        """Of two neighbours, the rarer counts as the other from now on. The extremes stay."""
        counts, inner = self.counts, sorted(self.counts)[1:-1]
        for pair in zip(inner[::2], inner[1::2], strict=False):
            rarer, kept = sorted(pair, key=counts.__getitem__)
            counts[kept] += counts.pop(rarer)

    def median(self) -> int:
        """One that happened. Of two in the middle, the latest, or else the smaller."""
        half, seen, middle = sum(self.counts.values()) / 2, 0, []
        for delta in sorted(self.counts):
            seen += self.counts[delta]
            if seen >= half:
                middle.append(delta)
            if seen > half:
                break
        return self.latest if self.latest in middle else min(middle, key=abs)


@dataclass(slots=True, eq=False)
class Total:
    net: int = 0
    own: int = 0
    largest: int = 0
    peak: int | None = None
    warm_up: dict[bool, Deltas] = field(default_factory=dict)
    """The first execution with gradients and the first without, in the order in which they ran."""
    steady: dict[Phase, Deltas] = field(default_factory=dict)
    began_unused: bool = False
    """The line first ran before the device came into use."""

    def add_peak(self, rise: int) -> None:
        if self.peak is None or rise > self.peak:
            self.peak = rise

    def deltas_for(self, phase: Phase) -> Deltas:
        """Where the next execution belongs."""
        deltas = self.steady.get(phase)
        if deltas is None:
            deltas, has_gradients = Deltas(), phase <= Phase.OUTSIDE
            if self.warm_up.setdefault(has_gradients, deltas) is not deltas:
                self.steady[phase] = deltas
        return deltas

    def _without_gradients(self) -> Record:
        phases = [phase for phase in self.steady if phase > Phase.OUTSIDE]
        commonest = max(phases, key=lambda phase: sum(self.steady[phase].counts.values()), default=None)
        usual = self.warm_up[False] if commonest is None else self.steady[commonest]
        return {
            "typicalBytes": usual.median(),
            "peakBytes": usual.highest_rise,
            "isEvaluation": commonest is Phase.OUTSIDE_WITHOUT_GRADIENTS,
            "ranFirst": not next(iter(self.warm_up)),
        }

    def figures(self) -> Record:
        has_gradients = True in self.warm_up
        phases = [phase for phase in self.steady if (phase <= Phase.OUTSIDE) == has_gradients]
        usual = self.steady[min(phases)] if phases else self.warm_up[has_gradients]
        typical = usual.median()
        # Also those before the loop was found, such as the call in which the optimizer first steps.
        happened = [delta for phase in phases for delta in self.steady[phase].counts] or usual.counts
        return {
            "netBytes": self.net,
            "ownBytes": self.own,
            "largestBytes": self.largest,
            "peakBytes": self.peak,
            "typicalBytes": typical,
            "firstBytes": 0 if self.began_unused else next(iter(self.warm_up.values())).latest,
            "lowestBytes": min(happened),
            "highestBytes": max(happened),
            "steadyPeakBytes": usual.highest_rise,
            **({"replacedBytes": usual.replaced} if usual.replaced and not typical else {}),
            **({"withoutGradients": self._without_gradients()} if len(self.warm_up) > 1 else {}),
        }


class Line:
    __slots__ = ("begun", "hits", "place", "sampled", "totals")

    def __init__(self, place: Place) -> None:
        self.place = place
        self.hits = 0
        self.begun = [0] * len(Phase)
        self.sampled = False
        self.totals: list[Total] = []
        """In the order in which the devices came into use."""

    def records(self, devices: list[str], rank: Record) -> list[Record]:
        shared = {**(place_record(self.place) or {}), **rank}
        return [
            {**shared, "device": device, "hits": self.hits, **total.figures(), "sampled": self.sampled}
            for device, total in zip(devices, self.totals if self.hits else (), strict=False)
            if total.warm_up
        ]
