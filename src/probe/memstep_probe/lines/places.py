"""Turns frames into places in followed code."""

from types import FrameType

from ..runtime.usercode import Place, sources
from .outline import outline_of


def statement_at(file: str, line: int) -> Place:
    return outline_of(file).statement_at(line)


def place_of(frame: FrameType) -> Place:
    return statement_at(frame.f_code.co_filename, frame.f_lineno or frame.f_code.co_firstlineno)


def innermost_place(frame: FrameType | None) -> Place | None:
    """In the user's own code."""
    while frame is not None and frame.f_code.co_filename not in sources:
        frame = frame.f_back
    return frame and place_of(frame)
