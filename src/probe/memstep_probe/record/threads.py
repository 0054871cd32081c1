"""An allocator has one counter for all threads. This says when a change in it can be charged to one of them."""

import re
import sys
import threading
from functools import lru_cache

from ..lines.loading import sources

_WAITING_MODULES = {"threading", "queue", "selectors", "socket", "subprocess", "concurrent", "multiprocessing"}
_WAITING_CALL = re.compile(r"\b(sleep|wait|join|acquire|input|recv|accept|select)\(|\bwith \S*lock\w*:")


def is_native(thread: int) -> bool:
    """Autograd's own threads run the user's hooks while the thread that called `backward` waits."""
    known = threading._active.get(thread)  # type: ignore[attr-defined]
    return known is None or isinstance(known, threading._DummyThread)


@lru_cache(maxsize=1024)
def _line_waits(file: str, line: int) -> bool:
    return bool(_WAITING_CALL.search(sources[file].split("\n")[line - 1]))


def may_be_allocating(thread: int) -> bool:
    frame = sys._current_frames().get(thread)
    if frame is None:
        return False
    if frame.f_code.co_filename in sources:
        return not (frame.f_lineno and _line_waits(frame.f_code.co_filename, frame.f_lineno))
    package = str(frame.f_globals.get("__name__")).partition(".")[0]
    return package not in _WAITING_MODULES
