"""Watches one loop: compares live memory at the same point of its iterations, and looks for holders of what grows."""

from time import perf_counter, thread_time
from types import FrameType

from ..budget import Budget
from ..frames import stack
from ..holders.cycles import CycleExplainer
from ..holders.statements import Statements
from ..lines.places import place_record
from ..lines.sites import Kind, Place
from ..loops.framework import FrameworkEpochs
from ..loops.loop import Loop
from ..memory.collected import CollectedBytes
from ..memory.devices import Devices
from ..memory.history import History
from ..memory.ledger import Ledger, Ledgers, Origin
from ..memory.pause import no_automatic_collection
from ..memory.resident import resident_bytes
from ..records import Record
from .collector import Collector
from .follower import LineFollower
from .growth import DeviceGrowth
from .investigation import Investigation
from .series import Series

_ITERATIONS_ALWAYS_CHECKED = 24
# However slow the machine, the last sixteenth of the run at most goes unchecked.
_LONGEST_UNCHECKED_SHARE = 1 / 16
_RISES_BEFORE_A_FALL_MATTERS = 4
_RARE_RISES_CHECKED = 100
_RESIDENT_SECONDS = 0.005


class Watch:
    def __init__(
        self, loop: Loop, frame: FrameType, devices: Devices, history: History, collector: Collector, skip: int
    ) -> None:
        self.loop = loop
        self._devices = devices
        self._collector = collector
        self._first_iteration = self.completed = max(0, loop.passes - 1)
        # Two iterations fill the series of old blocks, however warm the program is.
        self.settled_at = max(skip, self.completed + 2)
        self._checked_at = self.completed
        self._ledgers = Ledgers(devices, history)
        self._growth: list[DeviceGrowth] = []
        self._resident = Series()
        self._resident_due = 0.0
        self._collected = CollectedBytes(devices)
        self._collections_at_start = collector.program_collections
        self._budget = Budget(free_seconds=0.3, share=0.05, clock=thread_time)
        self._total_bytes = self._highest_bytes = 0
        self._rare_rises = self._rare_rise_at = 0
        self.levels: dict[str, int] = {}
        """Allocated bytes as this iteration began."""
        self._before_backward: dict[str, int] = {}
        self._rises = 0
        self._first_starts = self._starts = loop.starts
        self._outer_passes = loop.outermost.passes
        self._outer_pass_ends: list[int] = []
        self._framework_epochs = FrameworkEpochs()
        self._had_gap = True
        self._follower = LineFollower(frame, self._line_ended, self._gap_began)
        statements = Statements(lambda: {site.place for site in self._follower.hits if site.kind is Kind.LINE})
        self._investigation = Investigation(loop, statements, collector)
        self._cycles = CycleExplainer(statements)

    def _origin(self, place: Place | None) -> Origin:
        return Origin(place, self.completed + 1)

    def _line_ended(self, place: Place | None) -> None:
        self._investigation.line_ended(place)
        self._ledgers.line_ended(self._origin(place))

    def _gap_began(self) -> None:
        self._had_gap = True
        if self._devices.cpu:
            self._ledgers.all[0].forget_places(self.completed)

    def iteration(self, frame: FrameType) -> bool:
        """Returns whether there is news to report."""
        news = False

        def work() -> None:
            nonlocal news
            levels, checked_at = self._devices.allocated(), self._checked_at
            news = self._end_iteration(frame, sum(levels.values()))
            # A check collects garbage, which may lower them.
            self._note_levels(levels if self._checked_at == checked_at else self._devices.allocated())
            self._follower.iteration_began(frame)

        self._follower.exclusively(work)
        return news

    def backward_began(self) -> None:
        for name, level in self._devices.allocated().items():
            self._before_backward[name] = max(level, self._before_backward.get(name, 0))

    def _note_levels(self, levels: dict[str, int]) -> None:
        for growth in self._growth:
            name = growth.ledger.allocator.name
            if name in self._before_backward and name in self.levels:
                growth.before_backward.add(self.completed, self._before_backward[name] - self.levels[name])
        self.levels, self._before_backward = levels, {}

    def _end_iteration(self, frame: FrameType, total_bytes: int) -> bool:
        loop = self.loop
        if loop.passes - 1 <= self.completed:
            return False
        running = self._follower.running
        if running:
            self._line_ended(running)
        self._investigation.iteration_ended()
        origin = self._origin(None)
        self.completed = loop.passes - 1
        framework_epoch_ended = loop.framework_call is not None and self._framework_epochs.ended(frame)
        loop.starts += framework_epoch_ended
        if (loop.outermost.passes != self._outer_passes) if loop.outer else framework_epoch_ended:
            self._outer_passes = loop.outermost.passes
            self._outer_pass_ends = [*self._outer_pass_ends[-15:], self.completed]
        past_an_epoch = bool(self._outer_pass_ends) and self.completed == self._outer_pass_ends[-1] + 2
        if not (self._check_is_due(total_bytes) or past_an_epoch):
            return False
        started = thread_time()
        with no_automatic_collection():  # It would free garbage before its lines have been noted.
            self._check(origin)
        self._budget.spend_since(started)
        looked = self._investigation.look_if_due(
            self._growth, list(stack(frame)), self.completed, self.settled_at, past_an_epoch
        )
        return looked or past_an_epoch

    def _check_is_due(self, total: int) -> bool:
        """Beyond the budget, it must not miss a list that is cleared, or a rise that comes only now and then."""
        fell = total < self._total_bytes and self._rises >= _RISES_BEFORE_A_FALL_MATTERS
        self._rises = self._rises + 1 if total > self._total_bytes else 0
        if total > self._highest_bytes and self._rises == 1 and self._rare_rises < _RARE_RISES_CHECKED:
            self._rare_rises, self._rare_rise_at = self._rare_rises + 1, self.completed
        self._total_bytes, self._highest_bytes = total, max(total, self._highest_bytes)
        restarted = self.loop.starts != self._starts
        self._starts = self.loop.starts
        watched = self.completed - self._first_iteration
        overdue = self.completed - self._checked_at > watched * _LONGEST_UNCHECKED_SHARE
        rose = self.completed <= self._rare_rise_at + 1  # Its blocks are old an iteration later.
        return watched <= _ITERATIONS_ALWAYS_CHECKED or overdue or fell or rose or restarted or self._budget.allows()

    def _update(self, origin: Origin) -> None:
        self._ledgers.bring_up_to_date(origin)
        self._growth += map(DeviceGrowth, self._ledgers.all[len(self._growth) :])

    def _check(self, origin: Origin) -> None:
        self._update(origin)
        self._collect_garbage(origin)
        followed = not self._had_gap and self.completed == self._checked_at + 1
        for growth in self._growth:
            growth.add_point(self.completed, followed)
        self._checked_at, self._had_gap = self.completed, self._follower.running is None
        is_early = self.completed - self._first_iteration <= _ITERATIONS_ALWAYS_CHECKED
        if (is_early or perf_counter() > self._resident_due) and (resident := resident_bytes()) is not None:
            self._resident_due = perf_counter() + _RESIDENT_SECONDS
            self._resident.add(self.completed, resident - (self._devices.cpu.allocated() if self._devices.cpu else 0))

    def _collect_garbage(self, origin: Origin) -> None:
        collected_earlier = self._collected.take()
        has_cycle = any(growth.garbage.new_highs for growth in self._growth)
        self._collector.collect(self._cycles.explain if has_cycle and self._cycles.wants_garbage else None)
        if self._collected.take() or collected_earlier:
            before = [growth.ledger.bytes_by_line() for growth in self._growth]
            self._update(origin)
            for growth, earlier in zip(self._growth, before, strict=False):
                name = growth.ledger.allocator.name
                growth.add_garbage(earlier - growth.ledger.bytes_by_line(), collected_earlier.get(name, 0))

    def look_now(self, frames: list[FrameType], dying: bool) -> None:
        def work() -> None:
            self._update(self._origin(self._follower.running))
            settled_at = self._first_iteration + 1 if dying else self.settled_at
            self._investigation.look_at_all(self._growth, frames, self.completed, settled_at)

        self._follower.exclusively(work)

    def current_ledgers(self) -> list[Ledger]:
        self._follower.exclusively(lambda: self._update(self._origin(self._follower.running)))
        return self._ledgers.all

    def evidence(self) -> Record:
        follower = self._follower
        collections = self._collector.program_collections - self._collections_at_start
        return {
            "loop": place_record(self.loop.place),
            "work": self.loop.work.name.lower(),
            "started": self.loop.passes,
            "watchedFrom": self._first_iteration,
            "settledAt": self.settled_at,
            "checkedAt": self._checked_at,
            "epochsEnded": self.loop.starts - self._first_starts,
            "outerPassEnds": self._outer_pass_ends,
            "validationRan": follower.validation_ran,
            "programCollections": collections,
            "resident": self._resident.points,
            "devices": [growth.record(by_line=not follower.had_gaps) for growth in self._growth],
            "unreadable": self._devices.unreadable,
            "cycle": self._cycles.explanation,
            **self._investigation.record(),
        }

    def close(self) -> None:
        self._follower.stop()
        self._investigation.close()
        self._collected.stop()
        self._ledgers.close()
