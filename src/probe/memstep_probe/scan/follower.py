"""Says which of the user's lines has just run: every line while that is cheap, and else rare lines and samples."""

from collections.abc import Callable
from threading import get_ident
from time import thread_time
from types import FrameType

from ..budget import Budget
from ..lines import sites
from ..lines.places import innermost_place, place_after
from ..lines.sites import Place, Site
from ..loops.training import gradients_are_off

_ALWAYS_FOLLOWED_HITS = 4
_EVENTS_AFTER_A_RARE_LINE = 200


class LineFollower:
    def __init__(
        self, frame: FrameType, line_ended: Callable[[Place | None], None], gap_began: Callable[[], None]
    ) -> None:
        self._line_ended = line_ended
        self._gap_began = gap_began
        self._budget = Budget(free_seconds=0.6, share=0.05, clock=thread_time)
        self._running: dict[int, Place | None] = {}
        self._latest = innermost_place(frame)
        self._following = True
        self._owed_events = 0
        self._busy = False
        self._iterations = 0
        self._followed_iterations = 0
        self.had_gaps = False
        self.hits: dict[Site, int] = {}
        self._without_gradients: dict[Site, tuple[int, int]] = {}
        """In how many iterations each such site has run, and the latest."""
        self._listen()

    def _listen(self) -> None:
        for kind in sites.LINE_KINDS:
            sites.listen(kind, self._on_event)

    def stop(self) -> None:
        for kind in sites.LINE_KINDS:
            sites.listen(kind, None)

    @property
    def running(self) -> Place | None:
        """A thread's first event, as from a hook that autograd's own thread runs, falls within another's line."""
        return self._running.get(get_ident(), self._latest) if self._following else None

    @property
    def validation_ran(self) -> bool:
        """Whether some code runs without gradients, and only between some iterations."""
        return any(count * 2 <= self._followed_iterations for count, _ in self._without_gradients.values())

    def exclusively(self, work: Callable[[], None]) -> None:
        """Finalizers and other threads run the user's lines in the middle of `work`, and must not re-enter it."""
        self._busy = True
        try:
            work()
        finally:
            self._busy = False

    def iteration_began(self, frame: FrameType) -> None:
        self._iterations += 1
        if not self._following and self._budget.allows():
            self._follow()
            self._latest = innermost_place(frame)
        self._followed_iterations += self._following

    def _follow(self) -> None:
        self._line_ended(None)
        self._following = True
        self._running.clear()
        self._listen()

    def _leave_a_gap(self) -> None:
        self._following, self.had_gaps = False, True
        for site, hits in self.hits.items():
            if hits > _ALWAYS_FOLLOWED_HITS and hits * 20 > self._followed_iterations:
                site.mute()
        self._gap_began()

    def _on_event(self, site: Site, frame: FrameType) -> None:
        if self._busy:
            return
        started = thread_time()
        self._busy = True
        try:
            self._note(site, frame)
        finally:
            self._busy = False
            self._budget.spend_since(started)

    def _note(self, site: Site, frame: FrameType) -> None:
        hits = self.hits[site] = self.hits.get(site, 0) + 1
        if hits == 1 and self._iterations > 1 and gradients_are_off():
            self._without_gradients[site] = 0, 0
        if (ran := self._without_gradients.get(site)) and ran[1] != self._iterations:
            self._without_gradients[site] = ran[0] + 1, self._iterations
        if self._following:
            self._line_ended(self.running)
        else:
            self._follow()
            self._owed_events = _EVENTS_AFTER_A_RARE_LINE
        self._latest = place_after(site, frame)
        self._running[get_ident()] = self._latest
        if self._latest is None:
            del self._running[get_ident()]
        self._owed_events -= 1
        if self._owed_events < 0 and not self._budget.allows():
            self._leave_a_gap()
