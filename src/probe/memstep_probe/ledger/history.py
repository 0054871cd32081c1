"""An allocator's own record of its allocations, which costs the program time, and so is on only while it is wanted."""

from collections.abc import Callable
from typing import NamedTuple

from ..runtime.events import Event
from .source import Counters, Source


class Stretch(NamedTuple):
    """What one device did between two cuts."""

    before: Counters
    after: Counters
    entries: list[tuple[int, int]]
    """In order: an address, and the size asked for, or 0 for a release. A very long stretch has lost its start."""
    blocks: dict[int, int]
    is_whole: bool
    """Whether `blocks` has all live ones, and not just those that have changed, as `Source.changes` gives them."""
    levels: Callable[[], list[int] | None]
    """Allocated bytes after each allocation, if that can be worked out exactly."""


class History:
    """This one records nothing. A framework that has a history puts its own in `Devices.history`."""

    def __init__(self) -> None:
        self.stretch_ended: Event[Source, Stretch] = Event()
        self.is_recording = False
        self.is_programs = False
        """While the program records it, Memstep does not, and even listing the blocks would add an entry."""
        self.is_listed_regardless = False
        """Set by a scan, which needs the blocks even then."""

    def open(self, user: object, needs_levels: bool = False) -> None:
        """Cuts, and records from now on."""

    def cut(self) -> None:
        """Ends a stretch for each device that has changed, and begins the next."""

    def close(self, user: object) -> None:
        """The last user's close drops what has not been cut."""
