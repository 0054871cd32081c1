"""Measures the lines of followed libraries, at a pace of their own.

They reach the meter and nothing else. So the user's lines keep their samples, and every block its line of the user's.
"""

from collections.abc import Callable
from threading import get_ident, main_thread
from types import FrameType

from ...ledger import threads
from ...ledger.follower import Follower
from ...ledger.line_meter import LineMeter
from ...lines.places import innermost_place
from ...lines.sites import LINE_MOMENTS, Ear, Site
from ...runtime.budgets import LIBRARY_LINES, STEPS_FOR_A_LINE, STEPS_FOR_A_READING, Budget
from ...runtime.usercode import is_library

# A sample ends between two calls into the library, unless one of them goes on and on.
_LEAST_EVENTS_IN_A_SAMPLE = 1000
_MOST_EVENTS_IN_A_SAMPLE = 20_000
_STEPS_TO_WAKE_A_SITE = 5


def _is_librarys_thread(frame: FrameType) -> bool:
    """As DataParallel's are. They work for a line of the user's that waits, which would lose what they allocate."""
    ident = get_ident()
    return ident != main_thread().ident and not threads.is_native(ident) and innermost_place(frame) is None


class LibraryLines:
    def __init__(self, follower: Follower, meter: LineMeter, measures_all: Callable[[], bool]) -> None:
        self._follower, self._meter, self._measures_all = follower, meter, measures_all
        self._ear = Ear(self._hear, *LINE_MOMENTS, own=False, libraries=True)
        self._budget = Budget(LIBRARY_LINES)
        self._sites: set[Site] = set()
        self._events: int | None = None
        """Of the present sample."""

    def sample_if_affordable(self) -> None:
        with self._follower.lock:
            if self._events is None and self._follower.is_following and self._is_affordable():
                self._events = 0
                self._budget.spend(_STEPS_TO_WAKE_A_SITE * len(self._sites))
                self._ear.open()

    def end_sample(self) -> None:
        if self._events is not None:
            self._events = None
            self._ear.close()
            if self._sites:
                self._meter.abandon(lambda code: is_library(code.co_filename))
            for site in self._sites:
                self._meter.note_unmeasured(site)

    def _is_affordable(self) -> bool:
        return self._budget.allows() or self._measures_all()

    def _hear(self, site: Site, frame: FrameType) -> None:
        self._follower.hear_aside(site, frame, self._measure)

    def _measure(self, site: Site, frame: FrameType) -> bool:
        if self._events is None:
            return False
        self._events += 1
        self._budget.spend(STEPS_FOR_A_LINE + STEPS_FOR_A_READING)
        is_measured = not _is_librarys_thread(frame)
        if is_measured:
            self._sites.add(site)
            self._meter.event(site, frame)
        if self._events >= _LEAST_EVENTS_IN_A_SAMPLE and not self._is_affordable():
            running = self._meter.running()
            if not (running and running.in_library) or self._events >= _MOST_EVENTS_IN_A_SAMPLE:
                self.end_sample()
        return is_measured
