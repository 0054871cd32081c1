"""Sites, which are the moments in followed code that can be heard, and those who listen to them."""

from collections.abc import Callable
from enum import IntEnum
from types import FrameType

from ..runtime import records
from ..runtime.guard import is_the_programs
from ..runtime.usercode import Place, is_library


class Moment(IntEnum):
    CALL = 0  # A function starts.
    ENTER = 1  # A lambda starts, or a frame goes on after `yield` or `await`, or a `with` after its block.
    PASS = 2  # A loop's body is about to run.
    LINE = 3  # A statement is about to run. A loop's header reports again before each further pass.
    LOOP = 4  # A loop is about to start.
    LEAVE = 5  # A frame returns or yields. An exception leaves with no event.
    RETURN = 6  # A frame returns. Apart from LEAVE, so that it can be heard while lines are muted.


LINE_MOMENTS = (Moment.LINE, Moment.ENTER, Moment.LEAVE)
"""Those at which the running line changes."""


def _channel(moment: Moment, in_library: bool) -> int:
    return 2 * moment + in_library


class Site:
    __slots__ = ("channel", "goes_on", "last_line", "line", "moment", "place")

    def __init__(self, moment: Moment, place: Place, last_line: int) -> None:
        self.moment, self.place, self.line = moment, place, place[1]
        self.last_line = last_line
        """Of a loop's body."""
        self.goes_on = False
        """The statement has more to do after its block."""
        self.channel = _channel(moment, is_library(place[0]))


_ears: list[tuple["Ear", ...]] = [()] * (2 * len(Moment))
"""By channel."""
_asleep: dict[Site, list["Point"]] = {}


class Ear:
    """One listener's hearing. A site that every ear has muted costs next to nothing."""

    def __init__(
        self, listener: Callable[[Site, FrameType], None], *moments: Moment, own: bool = True, libraries: bool = False
    ) -> None:
        """`own` and `libraries` say whose code it hears: the user's, or that of followed libraries."""
        self.listener = listener
        self.muted: set[Site] = set()
        kinds = [False] * own + [True] * libraries
        self._channels = {_channel(moment, in_library) for moment in moments for in_library in kinds}

    def open(self) -> None:
        """Hears all its sites from now on, muted ones too."""
        self.close()
        self.muted.clear()
        for channel in self._channels:
            _ears[channel] += (self,)
        _wake([site for site in tuple(_asleep) if site.channel in self._channels])

    def close(self) -> None:
        for channel in self._channels:
            _ears[channel] = tuple(ear for ear in _ears[channel] if ear is not self)

    def unmute(self, site: Site) -> None:
        self.muted.discard(site)
        _wake([site])


def close_all_ears() -> None:
    _ears[:] = [()] * len(_ears)


def _wake(sites: list[Site]) -> None:
    points = [point for site in sites for point in _asleep.pop(site, ()) if not point.is_awake]
    for point in points:
        point.is_awake = True
        point.excused.clear()
    for rearm in {point.rearm for point in points}:
        rearm()


class Point:
    """The sites at one instruction.

    Some instructions are reached in two ways: a loop's header at its start, and again after a pass. The point that
    lies on one of the ways only then excuses the frame, which hears `sites_if_excused`.
    """

    __slots__ = ("excused", "excuses", "is_awake", "rearm", "sites", "sites_if_excused")

    def __init__(self) -> None:
        self.sites: list[Site] = []
        self.sites_if_excused: list[Site] = []
        self.excuses: Point | None = None
        self.excused: set[int] = set()
        self.is_awake = True
        self.rearm: Callable[[], object] = tuple

    def reached(self, frame: FrameType) -> bool:
        """Returns whether anyone still listens. If not, it need not be called until `rearm` has been."""
        sites, is_heard = self.sites, False
        if self.excused and id(frame) in self.excused:
            self.excused.discard(id(frame))
            is_heard = any(site not in ear.muted for site in sites for ear in _ears[site.channel])
            sites = self.sites_if_excused
        try:
            for site in sites:
                for ear in _ears[site.channel]:
                    if site not in ear.muted:
                        is_heard = True
                        ear.listener(site, frame)
        except RecursionError:
            return True  # The program is at its limit; let it find that out in its own code.
        except Exception as error:
            if is_the_programs(error):
                raise
            close_all_ears()
            records.report_failure("Memstep stopped following the program's lines", error)
        other = self.excuses
        if other and other.is_awake:
            other.excused.add(id(frame))
            return True
        if not is_heard and self.is_awake:
            self.is_awake = False
            for site in (*self.sites, *(other.sites if other else ())):
                if self not in (sleepers := _asleep.setdefault(site, [])):
                    sleepers.append(self)
        return is_heard
