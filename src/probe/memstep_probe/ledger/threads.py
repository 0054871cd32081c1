"""An allocator has one counter for all threads. This says which of them can have changed it."""

import sys
import threading

from ..runtime.frames import module_name

_WAITING_MODULES = {"threading", "queue", "selectors", "socket", "subprocess", "concurrent", "multiprocessing"}


def is_native(thread: int) -> bool:
    """Autograd's own threads run the user's hooks while the thread that called `backward` waits."""
    known = threading._active.get(thread)  # type: ignore[attr-defined]
    return known is None or isinstance(known, threading._DummyThread)


def is_blocked(thread: int) -> bool:
    frame = sys._current_frames().get(thread)
    return frame is None or module_name(frame).partition(".")[0] in _WAITING_MODULES
