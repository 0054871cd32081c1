"""Stops that memory asks for: a limit passed, a line that adds too much, growth, or the next iteration."""

import os
from types import FrameType

from .. import records
from ..inventory.high_point import HighPoints
from ..lines.sites import Kind, Site
from ..loops.finder import LoopFinder
from ..memory.allocator import Allocator
from ..memory.capacity import capacity_of
from ..memory.devices import Devices
from ..memory.history import History
from ..record.line_meter import Execution
from ..record.recorder import Recorder
from ..sizes import size_text
from .control import Stopper
from .growth_search import GrowthSearch

Size = dict[str, float]


def _bytes_of(size: Size, allocator: Allocator) -> float:
    if "bytes" in size:
        return size["bytes"]
    physical = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") if hasattr(os, "sysconf") else float("inf")
    return size["share"] * (capacity_of(allocator) or physical)


class MemoryBreaks:
    def __init__(
        self, recorder: Recorder, finder: LoopFinder, devices: Devices, history: History, stopper: Stopper
    ) -> None:
        self._recorder = recorder
        self._finder = finder
        self._devices = devices
        self._history = history
        self._stopper = stopper
        self._limits: dict[str, Size] = {}
        self._wish: str | None = None
        self._search: GrowthSearch | None = None
        self._high_points: HighPoints | None = None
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
            self._search = GrowthSearch(self._devices, self._history)
        elif self._wish == "growth":
            self._grows_above = self._levels
        self._listen()

    def stopped(self) -> None:
        if self._search:
            self._search.close()
        if self._high_points:
            self._high_points.close()
        self._wish = self._high_points = self._search = self._grows_above = self._due = None

    def _listen(self) -> None:
        recorder = self._recorder
        needs_lines = bool(self._limits) or self._wish == "growth"
        recorder.on_line = self._line_finished if needs_lines else None
        recorder.sampler.after_event = self._after_event if needs_lines else None
        recorder.on_iteration = self._iteration_began if self._wish else None
        recorder.sampler.nudge()

    def _iteration_began(self, frame: FrameType) -> None:
        if self._search:
            self._search.line_ended(self._running.line.place if self._running else None)
            self._search.iteration_ended()
        elif self._wish == "peak" and not self._high_points:
            self._high_points = HighPoints(self._recorder.origins, self._history)
        elif self._wish != "growth":
            for peak in self._high_points.finish() if self._high_points else ():
                records.write("peak", peak=peak)
            self._stopper.stop(frame, {"reason": "iteration", "description": "The next iteration begins"})

    def _line_finished(self, execution: Execution, deltas: list[int]) -> None:
        found = self._search and self._search.found
        if found and found[0] == execution.line.place:
            self._due = execution, found[1]
        limit = self._limits.get("lineAdds")
        for allocator, delta in zip(self._devices.known, deltas, strict=False):
            # A line that only called the one that stopped the program has nothing new to say.
            if limit and delta > _bytes_of(limit, allocator) and not execution.caused_a_stop and not self._due:
                self._due = execution, f"This line added {size_text(delta)} on {allocator.name}"

    def _level_passed(self, levels: list[int]) -> str | None:
        limit = self._limits.get("allocated")
        for index, (allocator, level) in enumerate(zip(self._devices.known, levels, strict=False)):
            before = self._levels[index] if index < len(self._levels) else 0
            if limit and level > before and before <= _bytes_of(limit, allocator) < level:
                return f"This line took {allocator.name} to {size_text(level)}, past the limit"
            start = self._grows_above
            if start is not None and level > (first := start[index] if index < len(start) else 0):
                return f"Memory on {allocator.name} grew by {size_text(level - first)} at this line"
        return None

    def _after_event(self, site: Site, frame: FrameType) -> None:
        meter = self._recorder.meter
        ran, self._running = self._running, meter.running()
        if self._search:
            self._search.line_ended(ran.line.place if ran else None)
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
            and site.kind is Kind.LINE
            and frame.f_lineno is not None
            and frame.f_lineno >= site.line > line
        ):
            self._stopper.stop(frame, {"reason": "step", "ranNothing": True})
