"""An allocator has one counter for all threads. This says which of them can have changed it."""

import re
import sys
import threading
from functools import lru_cache

from ..frames import module_name
from ..lines.places import source_line
from ..lines.sites import Place

_WAITING_MODULES = {"threading", "queue", "selectors", "socket", "subprocess", "concurrent", "multiprocessing"}
_WAITING_CALLS = {"sleep", "wait", "join", "start", "acquire", "release", "input", "is_set", "is_alive", "result"}


def is_native(thread: int) -> bool:
    """Autograd's own threads run the user's hooks while the thread that called `backward` waits."""
    known = threading._active.get(thread)  # type: ignore[attr-defined]
    return known is None or isinstance(known, threading._DummyThread)


@lru_cache(maxsize=1024)
def only_waits(place: Place) -> bool:
    calls = re.findall(r"(\w+)\(", source_line(place))
    return bool(calls) and _WAITING_CALLS.issuperset(calls)


def is_blocked(thread: int) -> bool:
    frame = sys._current_frames().get(thread)
    return frame is None or module_name(frame).partition(".")[0] in _WAITING_MODULES
