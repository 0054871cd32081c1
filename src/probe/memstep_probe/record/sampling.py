"""Decides when lines are measured: each one's first executions, then a sample, and more while the floor moves."""

from collections.abc import Callable
from threading import RLock
from time import perf_counter
from types import CodeType, FrameType

from ..budget import Budget
from ..lines import sites
from ..lines.sites import Site
from ..memory.origins import Origins
from .line_meter import LineMeter
from .peaks import PeakWindows

EXECUTIONS_ALWAYS_MEASURED = 32
_ITERATIONS_MEASURED_IF_CHEAP = 10_000
_EVENTS_AFTER_A_RARE_LINE = 20
# A sampled iteration is measured whole, unless it is made of a great many small lines.
_EVENTS_IN_AN_ITERATION = 3000


class Sampler:
    def __init__(self, meter: LineMeter, peaks: PeakWindows, origins: Origins, every_line: bool) -> None:
        self._meter = meter
        self._peaks = peaks
        self._origins = origins
        self._budget = Budget(free_seconds=0.15, share=0.008)
        self._closer_look_budget = Budget(free_seconds=0, share=0.015)
        self._paying = self._budget
        self._heard: dict[Site, int] = {}
        self._code_of: dict[Site, CodeType] = {}
        self._owed_events = 0
        self._sampled_iteration = 0
        self._is_looping = False
        self._busy = False
        self.lock = RLock()
        self.measuring = True
        self.gaps = 0
        self.every_line = every_line
        self.held = False
        """While the debugger has the program stopped, what runs is the console's."""
        self.after_event: Callable[[Site, FrameType], None] | None = None

    def listen(self) -> None:
        for kind in sites.LINE_KINDS:
            sites.listen(kind, self._on_event)

    def stop(self) -> None:
        self._leave_a_gap(lambda site: True)
        for kind in sites.LINE_KINDS:
            sites.listen(kind, None)

    def _on_event(self, site: Site, frame: FrameType) -> None:
        if self.held or frame.f_code.co_name == "<lambda>":
            return
        with self.lock:
            if self._busy:  # A finalizer or a signal handler, in the middle of another event.
                return
            started = perf_counter()
            self._busy = True
            try:
                self._measure(site, frame)
            finally:
                self._busy = False
                self._paying.spend_since(started)
        if self.after_event:
            self.after_event(site, frame)

    def _measure(self, site: Site, frame: FrameType) -> None:
        heard = self._heard[site] = self._heard.get(site, 0) + 1
        if heard == 1:
            self._code_of[site] = frame.f_code
        if not self.measuring:
            self.resume()
        if heard <= EXECUTIONS_ALWAYS_MEASURED:
            self._owed_events = max(self._owed_events, _EVENTS_AFTER_A_RARE_LINE)
        self._owed_events -= 1
        if self._origins.following:
            self._origins.line_began(site, frame)
        self._peaks.renew_if_full()
        self._meter.event(site, frame)
        if self._owed_events < 0 and not (self._measures_all or self._paying.allows()):
            self._leave_a_gap(self._is_hot)

    @property
    def _measures_all(self) -> bool:
        return self.every_line or self.after_event is not None or self._origins.insists

    def _is_hot(self, site: Site) -> bool:
        return self._heard[site] >= EXECUTIONS_ALWAYS_MEASURED

    def resume(self) -> None:
        if not self.measuring:
            self.measuring = True
            self._meter.skip(charge_callers=True)
            self.listen()
        self._origins.resume_if_wanted()

    def _leave_a_gap(self, is_muted: Callable[[Site], bool]) -> None:
        self._meter.catch_up()
        self.measuring = False
        self.gaps += 1
        muted = list(filter(is_muted, self._heard))
        for site in muted:
            site.mute()
            line = self._meter.lines.get(site.place)
            if line and not line.sampled:
                line.sampled = True
                self._meter.changed.add(line)
        self._meter.abandon({self._code_of[site] for site in muted}.__contains__)
        self._peaks.close()
        self._origins.pause()

    def iteration_began(self, iteration: int, floor_rose: bool, is_nearly_full: bool) -> None:
        """Samples thin out as the run gets longer, which keeps its recording small."""
        with self.lock:
            self._peaks.close()
            if not self._is_looping:
                self._is_looping = True
                for budget in (self._budget, self._closer_look_budget, self._peaks.budget):
                    budget.count_share_from_now()
            self._origins.iteration_began(floor_rose or is_nearly_full)
            waited = iteration - self._sampled_iteration
            if self._measures_all or self._origins.wanted or (waited > iteration // 100 and self._budget.allows()):
                self._paying = self._budget
            elif floor_rose and waited > iteration // 400 and self._closer_look_budget.allows():
                self._paying = self._closer_look_budget
            else:
                is_long = iteration > _ITERATIONS_MEASURED_IF_CHEAP
                if self.measuring and iteration > EXECUTIONS_ALWAYS_MEASURED and (is_long or not self._budget.allows()):
                    self._leave_a_gap(self._is_hot)
                return
            self._sampled_iteration = iteration
            self._owed_events = _EVENTS_IN_AN_ITERATION
            self.resume()

    def nudge(self) -> None:
        """From another thread, when no iteration has begun for a while: the next event starts a sample."""
        if not self.measuring and (self._measures_all or self._budget.allows()):
            self._paying = self._budget
            self.listen()
