"""What is known of one loop."""

from dataclasses import dataclass, field
from enum import IntEnum

from ..lines.sites import Site
from ..runtime.usercode import Place


class Work(IntEnum):
    """The most telling thing that a loop has been seen to do."""

    PLAIN = 0
    MODEL = 1
    TRAINING = 2


@dataclass(eq=False)
class Loop:
    place: Place
    site: Site | None
    """Its body's start, or for a framework's loop the user's step function. None when there is no such function."""
    work: Work = Work.PLAIN
    passes: int = 0
    starts: int = 0
    passes_since_start: int = 0
    longest_run: int = 0
    backwards: int = 0
    """Here and in the loops inside, as for `steps`."""
    steps: int = 0
    outer: list["Loop"] = field(default_factory=list)
    """The loops that were around it when last seen, across calls, outermost first."""
    framework_call: tuple[Place, ...] | None = None
    """For a framework's loop, the user's stack down to the call that runs it."""

    @property
    def outermost(self) -> "Loop":
        return self.outer[0] if self.outer else self
