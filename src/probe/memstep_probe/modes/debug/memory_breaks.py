"""Stops that memory asks for: a limit passed, a line that adds too much, growth, or the next iteration."""

import os
from types import FrameType

from ...ledger.ledgers import Ledgers
from ...ledger.line_meter import Execution
from ...ledger.source import Source
from ...lines.sites import Moment, Site
from ...runtime import records
from ...runtime.sizes import size_text
from ...ticks.finder import LoopFinder
from .control import Stopper
from .growth_search import GrowthSearch
from .partners import FullestMomentSearch, Partners

Size = dict[str, float]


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
        self._wish: str | None = None
        self._search: GrowthSearch | None = None
        self._fullest: FullestMomentSearch | None = None
        self._grows_above: list[int] | None = None
        self._levels: list[int] = []
        self._running: Execution | None = None
        self._due: tuple[Execution, str] | None = None

    def set_limits(self, limits: dict[str, Size]) -> None:
        self._limits = limits
        self._levels = list(self._devices.allocated().values())
        self._listen()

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

    def _line_finished(self, execution: Execution, deltas: list[int]) -> None:
        found = self._search and self._search.found
        if found and found[0] == execution.line.place:
            self._due = execution, found[1]
        limit = self._limits.get("lineAdds")
        for source, delta in zip(self._devices.known, deltas, strict=False):
            # A line that only called the one that stopped the program has nothing new to say.
            if limit and delta > _bytes_of(limit, source) and not execution.caused_a_stop and not self._due:
                self._due = execution, f"This line added {size_text(delta)} on {source.name}"

    def _level_passed(self, levels: list[int]) -> str | None:
        limit = self._limits.get("allocated")
        for index, (source, level) in enumerate(zip(self._devices.known, levels, strict=False)):
            before = self._levels[index] if index < len(self._levels) else 0
            if limit and level > before and before <= _bytes_of(limit, source) < level:
                return f"This line took {source.name} to {size_text(level)}, past the limit"
            start = self._grows_above
            if start is not None and level > (first := start[index] if index < len(start) else 0):
                return f"Memory on {source.name} grew by {size_text(level - first)} at this line"
        return None

    def _site_passed(self, site: Site, frame: FrameType) -> None:
        if frame.f_code.co_name == "<lambda>" or not self._finder.is_observed_by(self._recorder):
            return
        meter = self._recorder.meter
        ran, self._running = self._running, meter.running()
        passed = self._level_passed(meter.levels)
        self._levels = meter.levels
        due, self._due = self._due or (ran and passed and (ran, passed)), None
        if not due:
            return
        execution, description = due
        meter.note_stop(frame)
        file, line = execution.line.place
        is_here = execution.frame_id == id(frame)
        if not is_here:
            description = f"{description} ({os.path.basename(file)}:{line})"
        stepping = self._stopper.stop(
            frame, {"reason": "memory", "description": description}, line if is_here else frame.f_lineno or site.line
        )
        # The line that was shown has run. A step moves on to the one that is about to, and runs nothing.
        if (
            stepping
            and is_here
            and site.moment is Moment.LINE
            and frame.f_lineno is not None
            and frame.f_lineno >= site.line > line
        ):
            self._stopper.stop(frame, {"reason": "step", "ranNothing": True})
