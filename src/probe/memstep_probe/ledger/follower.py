"""Says which of the user's lines has just run: every line while its mode can afford that, and then rare lines."""

from collections.abc import Iterator
from contextlib import contextmanager
from threading import RLock, get_ident
from types import CodeType, FrameType
from typing import Protocol

from ..lines.places import innermost_place, place_after
from ..lines.sites import LINE_MOMENTS, Ear, Site
from ..runtime.budgets import STEPS_FOR_A_LINE, Budget, effort
from ..runtime.events import Event
from ..runtime.usercode import Place


class Pace(Protocol):
    """A mode's view of when following is worth its cost."""

    budget: Budget

    def events_owed(self, hits: int, after_gap: bool) -> int:
        """How many to follow at any cost, once a site has been reached for the `hits`th time."""

    def goes_on(self) -> bool: ...

    def is_hot(self, hits: int) -> bool:
        """Such a site is muted in a gap. Any other ends the gap."""


class Follower:
    def __init__(self) -> None:
        self.line_ended: Event[Place | None] = Event()
        """None stands for what ran in a gap, or outside the user's code."""
        self.site_reached: Event[Site, FrameType] = Event()
        self.site_passed: Event[Site, FrameType] = Event()
        """Last, and without the lock, so a listener may stop the program."""
        self.gap_began: Event[list[Site], set[CodeType]] = Event()
        """The sites that are muted, and the code that has them."""
        self.gap_ended: Event[[]] = Event()
        self.lock = RLock()
        self.hits: dict[Site, int] = {}
        self.is_following = False
        self.gaps = 0
        self.owed_events = 0
        self.is_held = False
        """While the debugger has the program stopped, what runs is the console's."""
        self._pace: Pace | None = None
        self._ear = Ear(self._hear, *LINE_MOMENTS)
        self._code_of: dict[Site, CodeType] = {}
        self._running: dict[int, Place | None] = {}
        self._latest: Place | None = None
        self._is_busy = self._is_deaf = False

    @property
    def running(self) -> Place | None:
        """A thread with no line of its own, such as autograd's, works for the latest."""
        return self._running.get(get_ident(), self._latest) if self.is_following and not self.is_held else None

    def start(self, pace: Pace, frame: FrameType | None = None) -> None:
        self._pace, self.hits, self.owed_events = pace, {}, 0
        self.resume(frame)

    def stop(self) -> None:
        self._pace = None
        self._ear.close()
        self.leave_a_gap()

    def resume(self, frame: FrameType | None = None) -> None:
        if self._pace and not self.is_following:
            self.line_ended(None)
            self.is_following = True
            self._running.clear()
            self._latest = innermost_place(frame)
            self._ear.open()
            self.gap_ended()

    def resume_at_next_event(self) -> None:
        """For another thread, which must not read in the middle of a line."""
        if self._pace:
            self._ear.open()

    def leave_a_gap(self) -> None:
        if self.is_following:
            self.is_following = False
            self.gaps += 1
            muted = [site for site, hits in self.hits.items() if not self._pace or self._pace.is_hot(hits)]
            self._ear.muted.update(muted)
            effort.steps += len(self.hits) // 4
            self.gap_began(muted, set(map(self._code_of.__getitem__, muted)))

    @contextmanager
    def deaf(self) -> Iterator[None]:
        """For work that runs finalizers. Those may wait for other threads, which therefore must not wait for it."""
        with self.lock:
            was_deaf, self._is_deaf = self._is_deaf, True
        try:
            yield
        finally:
            self._is_deaf = was_deaf

    def _hear(self, site: Site, frame: FrameType) -> None:
        if self.is_held or self._is_deaf:
            return
        with self.lock:
            pace = self._pace
            if self._is_busy or self._is_deaf or pace is None:  # A finalizer may run in the middle of another event.
                return
            budget = pace.budget
            started, self._is_busy = budget.clock(), True
            try:
                self._follow(site, frame, pace)
            finally:
                self._is_busy = False
                budget.spend_since(started)
        for listener in self.site_passed.listeners:
            listener(site, frame)

    def _follow(self, site: Site, frame: FrameType, pace: Pace) -> None:
        effort.steps += STEPS_FOR_A_LINE
        hits = self.hits[site] = self.hits.get(site, 0) + 1
        if hits == 1:
            self._code_of[site] = frame.f_code
        after_gap, thread = not self.is_following, get_ident()
        if after_gap:
            self.resume()
        else:
            for ended in self.line_ended.listeners:
                ended(self._running.get(thread, self._latest))
        self._latest = self._running[thread] = place_after(site, frame)
        if self._latest is None:
            del self._running[thread]
        for reached in self.site_reached.listeners:
            reached(site, frame)
        self.owed_events = max(self.owed_events, pace.events_owed(hits, after_gap)) - 1
        if self.owed_events < 0 and not pace.goes_on():
            self.leave_a_gap()
