"""Stops that memory asks for: a limit passed, a line that adds too much, growth, or the next iteration."""

import os
from types import FrameType
from typing import NamedTuple

from ...ledger.execution import Execution
from ...ledger.ledgers import Ledgers
from ...ledger.source import Source
from ...lines.sites import Moment, Site
from ...runtime import records
from ...runtime.records import Record
from ...runtime.sizes import size_text
from ...runtime.usercode import place_record
from ...ticks.finder import LoopFinder
from .control import Stopper
from .growth_search import GrowthSearch
from .partners import FullestMomentSearch, Partners

Size = dict[str, float]


class _Reason(NamedTuple):
    description: str
    brief: str
    """Shown beside the line, after its figure."""


def _bytes_of(size: Size, source: Source) -> float:
    if "bytes" in size:
        return size["bytes"]
    physical = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") if hasattr(os, "sysconf") else float("inf")
    return size["share"] * (source.capacity() or physical)


class MemoryBreaks:
    def __init__(self, partners: Partners, finder: LoopFinder, ledgers: Ledgers, stopper: Stopper) -> None:
        self._recorder, self._find_fullest_moment = partners.recording, partners.find_fullest_moment
        self._finder = finder
        self._ledgers, self._devices = ledgers, ledgers.devices
        self._stopper = stopper
        self._limits: dict[str, Size] = {}
        self._limit_is_new = False
        self._wish: str | None = None
        self._search: GrowthSearch | None = None
        self._fullest: FullestMomentSearch | None = None
        self._grows_above: list[int] | None = None
        self._levels: list[int] = []
        self._running: Execution | None = None
        self._due: tuple[Execution, _Reason] | None = None

    def set_limits(self, limits: dict[str, Size]) -> str | None:
        """Says so if a device is past its limit already. The next line that takes it higher then stops the program."""
        self._limit_is_new |= limits.get("allocated") != self._limits.get("allocated")
        self._limits = limits
        self._levels = list(self._devices.allocated().values())
        self._listen()
        for source, level in zip(self._devices.known, self._levels, strict=False):
            if "allocated" in limits and level > _bytes_of(limits["allocated"], source):
                return f"{source.name} already holds {size_text(level)}, which is past the limit."
        return None

    def wish(self, wish: str) -> None:
        """`growth`, `iteration` or `peak`, for the next resume."""
        self._wish = wish

    @property
    def has_wish(self) -> bool:
        return self._wish is not None

    def resumed(self, frame: FrameType) -> None:
        self._levels = list(self._devices.allocated().values())
        self._running = self._recorder.meter.running()
        in_loop = self._wish is not None and self._finder.focus_around(frame)
        if self._wish == "growth" and in_loop:
            self._search = GrowthSearch(self._ledgers)
        elif self._wish == "growth":
            self._grows_above = self._levels
        self._listen()

    def stopped(self) -> None:
        if self._search:
            self._search.close()
        if self._fullest:
            self._fullest.close()
        self._wish = self._fullest = self._search = self._grows_above = self._due = None

    def _listen(self) -> None:
        recorder = self._recorder
        needs_lines = bool(self._limits) or self._wish == "growth"
        recorder.meter.line_finished.listen(self._line_finished, needs_lines)
        self._ledgers.follower.site_passed.listen(self._site_passed, needs_lines)
        recorder.iteration_began.listen(self._iteration_began, self._wish is not None)
        recorder.nudge()

    def _iteration_began(self, frame: FrameType) -> None:
        if self._search:
            self._search.iteration_ended()
        elif self._wish == "peak" and not self._fullest:
            self._fullest = self._find_fullest_moment()
        elif self._wish != "growth":
            for peak in self._fullest.finish() if self._fullest else ():
                records.write("peak", peak=peak)
            self._stopper.stop(frame, {"reason": "iteration", "description": "The next iteration begins"})

    def _line_finished(self, execution: Execution) -> None:
        found = self._search and self._search.found
        if found and found[0] == execution.line.place:
            self._due = execution, _Reason(found[1], "memory grows here")
        limit = self._limits.get("lineAdds")
        for source, delta in zip(self._devices.known, execution.deltas, strict=False):
            # A line that only called the one that stopped the program has nothing new to say.
            if limit and delta > _bytes_of(limit, source) and not execution.caused_a_stop and not self._due:
                added = f"This line added {size_text(delta)} on {source.name}"
                self._due = execution, _Reason(added, "adds more than the limit")

    def _level_passed(self, levels: list[int], peaks: list[int]) -> _Reason | None:
        limit = self._limits.get("allocated")
        for index, (source, level, peak) in enumerate(zip(self._devices.known, levels, peaks, strict=False)):
            before = self._levels[index] if index < len(self._levels) else 0
            most = _bytes_of(limit, source) if limit else peak
            if peak > max(most, before) and (before <= most or self._limit_is_new):
                self._limit_is_new = False
                reached = f"{size_text(peak)}{' for a moment' * (level < peak)}, past the limit"
                return _Reason(f"This line took {source.name} to {reached}", f"{size_text(peak)}, past the limit")
            start = self._grows_above
            if start is not None and level > (first := start[index] if index < len(start) else 0):
                grew = f"Memory on {source.name} grew by {size_text(level - first)} at this line"
                return _Reason(grew, "memory grew here")
        return None

    def _culprit(self, execution: Execution, brief: str) -> Record:
        changes = {
            source.name: (delta, rise if source.gauge and not execution.rises_are_spoiled else None)
            for source, delta, rise in zip(self._devices.known, execution.deltas, execution.rises, strict=False)
        }
        place = place_record(execution.line.place)
        return {"place": place, "ended": execution.has_ended, "brief": brief, "changes": changes}

    def _site_passed(self, site: Site, frame: FrameType) -> None:
        if frame.f_code.co_name == "<lambda>" or not self._finder.is_observed_by(self._recorder):
            return
        meter = self._recorder.meter
        ran, self._running = self._running, meter.running()
        passed = self._level_passed(meter.readings.levels, meter.readings.peaks)
        self._levels = meter.readings.levels
        due, self._due = self._due or (ran and passed and (ran, passed)), None
        if not due:
            return
        execution, (description, brief) = due
        meter.note_stop(frame)
        file, line = execution.line.place
        is_here = execution.frame_id == id(frame)
        if not is_here:
            description = f"{description} ({os.path.basename(file)}:{line})"
        cause = {"reason": "memory", "description": description, "culprit": self._culprit(execution, brief)}
        stepping = self._stopper.stop(frame, cause, line if is_here else frame.f_lineno or site.line)
        # The line that was shown has run. A step moves on to the one that is about to, and runs nothing.
        if (
            stepping
            and is_here
            and site.moment is Moment.LINE
            and frame.f_lineno is not None
            and frame.f_lineno >= site.line > line
        ):
            self._stopper.stop(frame, {"reason": "step", "ranNothing": True})
