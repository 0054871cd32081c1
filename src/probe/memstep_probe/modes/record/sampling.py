"""A recording's pace: each line's first executions, then a sample, and more while the floor moves."""

from ...ledger.follower import Follower
from ...runtime.budgets import (
    EARLY_EXECUTIONS,
    SAMPLES,
    SAMPLES_WHILE_GROWING,
    STEPS_FOR_A_LINE,
    STEPS_FOR_A_READING,
    Budget,
)
from .windows import OriginWindows

_EXECUTIONS_ALWAYS_MEASURED = 32
_ITERATIONS_MEASURED_IF_CHEAP = 10_000
_EVENTS_AFTER_A_RARE_LINE = 20
# A sampled iteration is measured whole, unless it is made of a great many small lines.
_EVENTS_IN_AN_ITERATION = 3000


class Sampler:
    def __init__(self, follower: Follower, windows: OriginWindows, every_line: bool) -> None:
        self._follower = follower
        self._windows = windows
        self._every_line = every_line
        self.budget = self._usual = Budget(SAMPLES)
        self._while_growing = Budget(SAMPLES_WHILE_GROWING)
        self._sampled_iteration = 0
        self._executions_always_measured = _EXECUTIONS_ALWAYS_MEASURED
        self._early = Budget(EARLY_EXECUTIONS)

    @property
    def measures_all(self) -> bool:
        return self._every_line or self._windows.insists or bool(self._follower.site_passed.listeners)

    def events_owed(self, hits: int, after_gap: bool) -> int:
        if hits > self._executions_always_measured:
            return 0
        if after_gap:
            self._early.spend(_EVENTS_AFTER_A_RARE_LINE * (STEPS_FOR_A_LINE + STEPS_FOR_A_READING))
            if not self._early.allows():
                self._executions_always_measured = 1
        return _EVENTS_AFTER_A_RARE_LINE

    def goes_on(self) -> bool:
        return self.measures_all or self.budget.allows()

    def is_hot(self, hits: int) -> bool:
        return hits >= self._executions_always_measured

    def loop_began(self) -> None:
        self._usual.count_share_from_now()
        self._while_growing.count_share_from_now()

    def iteration_began(self, iteration: int, floor_rose: bool) -> None:
        """Samples thin out as the run gets longer, which keeps its recording small."""
        waited = iteration - self._sampled_iteration
        if self.measures_all or self._windows.is_wanted or (waited > iteration // 100 and self._usual.allows()):
            self.budget = self._usual
        elif floor_rose and waited > iteration // 400 and self._while_growing.allows():
            self.budget = self._while_growing
        else:
            is_long = iteration > _ITERATIONS_MEASURED_IF_CHEAP
            if iteration > _EXECUTIONS_ALWAYS_MEASURED and (is_long or not self._usual.allows()):
                self._follower.leave_a_gap()
            return
        self._sampled_iteration = iteration
        self._follower.owed_events = _EVENTS_IN_AN_ITERATION
        with self.budget.spending():
            self._follower.resume()
        self._windows.open_if_wanted()

    def nudge(self) -> None:
        """From another thread, when no iteration has begun for a while: the next event starts a sample."""
        if not self._follower.is_following and (self.measures_all or self._usual.allows()):
            self.budget = self._usual
            self._follower.resume_at_next_event()
