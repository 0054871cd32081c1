"""Sites: the constants that instrumented code reads, and the listeners that hear of it."""

import sys
from collections.abc import Callable
from enum import IntEnum
from types import FrameType
from typing import Any

from .. import records

Place = tuple[str, int]
"""A file, as its code objects name it, and the first line of a statement."""


class Kind(IntEnum):
    LINE = 0  # A statement is about to run. A loop's header reports again before each further pass.
    ENTER = 1  # A frame starts, or goes on after `yield` or `await`.
    LEAVE = 2  # A frame returns or yields. An exception leaves with no event.
    CALL = 3  # A function starts. Apart from ENTER, so that it can be heard while lines are muted.
    RETURN = 4  # A frame returns. Apart from LEAVE for the same reason.
    LOOP = 5  # A loop is about to start.
    PASS = 6  # A loop's body is about to run.


LINE_KINDS = (Kind.LINE, Kind.ENTER, Kind.LEAVE)
"""The sites at which the running line changes."""


class Site(bytes):
    """Instrumented code evaluates `SITE.hex` and drops the result.

    Plain bytes have that attribute too, so code that is pickled or marshalled still runs where Memstep is absent.
    """

    kind: Kind
    file: str
    """As the code object names it."""
    line: int
    place: Place
    last_line: int
    """Of a loop's body."""

    __hash__ = object.__hash__
    __eq__ = object.__eq__
    __ne__ = object.__ne__

    def __bool__(self) -> bool:
        return True

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        return bytes, ()

    def mute(self) -> None:
        """The instance's attribute hides the trigger, so a muted site costs one attribute read."""
        self.__dict__["hex"] = None

    def unmute(self) -> None:
        self.__dict__.pop("hex", None)


Listener = Callable[[Site, FrameType], None]
_listeners: list[Listener | None] = [None] * len(Kind)
_sites: list[list[Site]] = [[] for _ in Kind]
_sites_by_file: dict[tuple[Kind, str], list[Site]] = {}


class Trigger:
    def __get__(self, site: Site | None, owner: object = None) -> None:
        if site is None:
            return
        frame = sys._getframe(1)
        # torch.compile reads the attribute too, from its own frames, while it traces.
        if frame.f_code.co_filename != site.file:
            return
        listener = _listeners[site.kind]
        if listener is None:
            site.mute()
            return
        try:
            listener(site, frame)
        except SystemExit:
            raise  # The end of a scan, which in a pool's worker is an Exception too.
        except RecursionError:
            pass  # The program is at its limit; let it find that out in its own code.
        except Exception as error:
            silence()
            records.report_failure("Memstep stopped following the program's lines", error)


Site.hex = Trigger()  # type: ignore[method-assign, assignment]


def new_site(kind: Kind, file: str, line: int) -> Site:
    site = Site()
    site.kind, site.file, site.line, site.place = kind, file, line, (file, line)
    _sites_by_file.setdefault((kind, file), []).append(site)
    _sites[kind].append(site)
    return site


def sites_in(file: str, kind: Kind) -> list[Site]:
    return _sites_by_file.get((kind, file), [])


def listen(kind: Kind, listener: Listener | None) -> None:
    """Sets the one listener for a kind of site, and unmutes those sites."""
    _listeners[kind] = listener
    if listener is not None:
        for site in _sites[kind]:
            site.unmute()


def silence() -> None:
    _listeners[:] = [None] * len(Kind)
