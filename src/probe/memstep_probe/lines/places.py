"""Turns frames into places in the user's code."""

from bisect import bisect_right
from functools import lru_cache
from types import FrameType

from ..frames import stack
from ..records import Record
from .loading import absolute, sources
from .sites import Kind, Place, Site, sites_in

_statement_lines: dict[str, list[int]] = {}


def is_user(frame: FrameType) -> bool:
    return frame.f_code.co_filename in sources


def user_frames(frame: FrameType | None) -> list[FrameType]:
    """From `frame` outwards."""
    return [each for each in stack(frame) if each.f_code.co_filename in sources]


def statement_at(file: str, line: int) -> Place:
    sites = sites_in(file, Kind.LINE)
    lines = _statement_lines.get(file, [])
    if len(lines) != len(sites):
        lines = _statement_lines[file] = sorted(site.line for site in sites)
    index = bisect_right(lines, line)
    return file, lines[index - 1] if index else line


def place_of(frame: FrameType) -> Place:
    return statement_at(frame.f_code.co_filename, frame.f_lineno or frame.f_code.co_firstlineno)


def innermost_place(frame: FrameType | None) -> Place | None:
    while frame is not None and frame.f_code.co_filename not in sources:
        frame = frame.f_back
    return frame and place_of(frame)


def place_after(site: Site, frame: FrameType) -> Place | None:
    """The line that runs once a site of one of the `LINE_KINDS` has reported."""
    if site.kind is Kind.LEAVE:
        return innermost_place(frame.f_back)
    return site.place if site.kind is Kind.LINE else place_of(frame)


@lru_cache(maxsize=4096)
def source_line(place: Place) -> str:
    return sources[place[0]].split("\n")[place[1] - 1]


def place_record(place: Place | None) -> Record | None:
    return place and {"file": absolute(place[0]), "line": place[1]}
