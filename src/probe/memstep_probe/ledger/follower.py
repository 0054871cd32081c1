"""Says which of the user's lines has just run: every line while its mode can afford that, and then rare lines."""

from collections.abc import Callable, Container, Iterator
from contextlib import contextmanager
from threading import RLock, get_ident
from types import CodeType, FrameType
from typing import Protocol

from ..lines.places import innermost_place
from ..lines.sites import LINE_MOMENTS, Ear, Moment, Site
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
        self.gap_began: Event[Container[int]] = Event()
        """With the ids of the code that has hot sites, and so may run unheard."""
        self.site_muted: Event[Site] = Event()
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
        self._hot_code: dict[int, CodeType] = {}
        """By id, since hashing code is slow."""
        self._running: dict[int, Place | None] = {}
        self._latest: Place | None = None
        self._is_busy = self._is_deaf = self._resumes_next = False

    @property
    def running(self) -> Place | None:
        """A thread with no line of its own, such as autograd's, works for the latest."""
        return self._running.get(get_ident(), self._latest) if self.is_following and not self.is_held else None

    def start(self, pace: Pace, frame: FrameType | None = None) -> None:
        self._pace, self.hits, self._hot_code, self.owed_events = pace, {}, {}, 0
        self.resume(frame)

    def stop(self) -> None:
        self._pace = None
        self._ear.close()
        self.leave_a_gap()

    def resume(self, frame: FrameType | None = None) -> None:
        if self._pace and not self.is_following:
            self.line_ended(None)
            self.is_following, self._resumes_next = True, False
            self._running.clear()
            self._latest = innermost_place(frame)
            self._ear.open()
            self.gap_ended()

    def resume_at_next_event(self) -> None:
        """For another thread, which must not read in the middle of a line."""
        if self._pace:
            self._resumes_next = True
            self._ear.open()

    def leave_a_gap(self) -> None:
        if self.is_following:
            self.is_following = False
            self.gaps += 1
            self.gap_began(self._hot_code)

    @contextmanager
    def deaf(self) -> Iterator[None]:
        """For work that runs finalizers. Those may wait for other threads, which therefore must not wait for it."""
        with self.lock:
            was_deaf, self._is_deaf = self._is_deaf, True
        try:
            yield
        finally:
            self._is_deaf = was_deaf

    def hear_aside(self, site: Site, frame: FrameType, measure: Callable[[Site, FrameType], bool]) -> None:
        """For a library's site, at which the user's line goes on. `measure` returns whether it took the event."""
        # With the lock, it is the probe that has called the library.
        if self.is_held or self._is_deaf or self.lock._is_owned():  # type: ignore[attr-defined]
            return
        with self.lock:
            self._is_busy = True
            try:
                is_taken = self.is_following and not self._is_deaf and measure(site, frame)
            finally:
                self._is_busy = False
        for listener in self.site_passed.listeners if is_taken else ():
            listener(site, frame)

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
        hits, after_gap, thread = self.hits.get(site, 0), not self.is_following, get_ident()
        # Each as it comes, so that a gap costs nothing for the sites that do not run in it.
        if after_gap and not self._resumes_next and hits and pace.is_hot(hits):
            self._ear.muted.add(site)
            self.site_muted(site)
            return
        hits = self.hits[site] = hits + 1
        if id(frame.f_code) not in self._hot_code and pace.is_hot(hits):
            self._hot_code[id(frame.f_code)] = frame.f_code
        if after_gap:
            self.resume()
        else:
            for ended in self.line_ended.listeners:
                ended(self._running.get(thread, self._latest))
        begins = innermost_place(frame.f_back) if site.moment is Moment.LEAVE else site.place
        self._latest = self._running[thread] = begins
        if self._latest is None:
            del self._running[thread]
        for reached in self.site_reached.listeners:
            reached(site, frame)
        self.owed_events = max(self.owed_events, pace.events_owed(hits, after_gap)) - 1
        if self.owed_events < 0 and not pace.goes_on():
            self.leave_a_gap()
