"""Remembers which line allocated each live block, for as much of the run as that is affordable."""

from collections.abc import Callable
from threading import get_ident
from time import perf_counter
from types import FrameType

from ..budget import Budget
from ..lines import sites
from ..lines.places import place_after
from ..lines.sites import Place, Site
from .devices import Devices
from .history import History
from .ledger import Ledger, Ledgers, Origin

# Enough for a block to outlive the iteration after its own, and so to keep its line through a pause.
_ITERATIONS_IN_A_WINDOW = 3
_YOUNG_LINES_OUTSIDE_A_LOOP = 50
_LINES_BETWEEN_UPDATES = 20_000


class Origins:
    """Here an `Origin`'s iteration counts lines, so that with its address it tells one block from any other."""

    def __init__(self, devices: Devices, history: History, first: Budget, later: Budget, always: bool = False) -> None:
        """`first` pays for start-up and the first iterations, and `later` for the windows after those."""
        self._devices = devices
        self._ledgers = Ledgers(devices, history, passive=True)
        self._budget, self._later_budget = first, later
        self._always = always
        self._lines = 0
        self._running: dict[int, Place | None] = {}
        self._latest: Place | None = None
        self._iteration_starts: list[int] = []
        self._iterations_left = _ITERATIONS_IN_A_WINDOW
        self.following = True
        self.pauses = 0
        self.insists = False
        """Set by the debugger, for a step."""
        self.on_line_end: Callable[[Place | None, Place | None], None] | None = None
        """Takes the line that has ended and the one that begins."""

    @property
    def wanted(self) -> bool:
        return self.insists or (self._iterations_left > 0 and self._budget.allows())

    @property
    def running(self) -> Place | None:
        """A thread with no line of its own, such as autograd's, works for the latest."""
        return self._running.get(get_ident(), self._latest) if self.following else None

    @property
    def ledgers(self) -> list[Ledger]:
        """As of the latest `update`."""
        return self._ledgers.all

    @property
    def next_line_number(self) -> int:
        return self._lines + 1

    def _next_origin(self) -> Origin:
        self._lines += 1
        return Origin(self.running, self._lines)

    def line_began(self, site: Site, frame: FrameType) -> None:
        started = perf_counter()
        begins = place_after(site, frame)
        self._devices.in_use()
        if self.on_line_end:
            self.on_line_end(self.running, begins)
        self._ledgers.line_ended(self._next_origin())
        if self._lines % _LINES_BETWEEN_UPDATES == 0:
            self.update()
        self._latest = self._running[get_ident()] = begins
        if begins is None:
            del self._running[get_ident()]
        if not self.insists:
            self._budget.spend_since(started)
            if not self._budget.allows():
                self.pause()

    def follow_start_up(self) -> None:
        """With no recorder to pass lines on: until the budget ends, or a scan takes the sites over."""

        def on_site(site: Site, frame: FrameType) -> None:
            if self.following:
                self.line_began(site, frame)
            else:
                site.mute()

        for kind in sites.LINE_KINDS:
            sites.listen(kind, on_site)

    def interrupt(self) -> None:
        """For a stop. What is allocated from here to the next line's start is the debugger's."""
        if self.following:
            self._ledgers.line_ended(self._next_origin())

    def update(self, stopped: bool = False) -> list[Ledger]:
        origin = self._next_origin()
        self._ledgers.bring_up_to_date(Origin(None, origin.iteration) if stopped else origin)
        return self._ledgers.all

    def pause(self, handing_over: bool = False) -> None:
        """With `handing_over`, another ledger goes on from here, and will know which blocks are replaced."""
        if not self.following:
            return
        started = perf_counter()
        starts = self._iteration_starts
        young_from = starts[0] if starts else self._lines - _YOUNG_LINES_OUTSIDE_A_LOOP
        for ledger in self.update():
            if not handing_over:
                ledger.forget_places(young_from)
        self._ledgers.close()
        self.following = False
        self.pauses += 1
        self._budget.spend_since(started)

    def resume_if_wanted(self) -> None:
        if self.following or not self.wanted:
            return
        started = perf_counter()
        self._ledgers.reopen(self._next_origin())
        self._running.clear()
        self._latest = None
        self._iteration_starts = [self._lines] if self._iteration_starts else []
        self.following = True
        self._budget.spend_since(started)

    def iteration_began(self, is_in_danger: bool) -> None:
        if self.following:
            self._iteration_starts = [*self._iteration_starts[-1:], self._lines]
        if self.insists:
            return
        if self._iterations_left:
            self._iterations_left -= 1
        if not self._iterations_left:
            self._budget = self._later_budget
            if (self._always or is_in_danger) and self._budget.allows():
                self._iterations_left = _ITERATIONS_IN_A_WINDOW
        if not self.wanted:
            self.pause()
        elif self.following:
            started = perf_counter()
            self.update()
            self._budget.spend_since(started)
