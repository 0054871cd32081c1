"""Hears Python's garbage collections, and holds them off."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

from . import hooks
from .events import Event
from .guard import guarded

# As they are before a scan replaces them.
tracked_objects, referrers_of = gc.get_objects, gc.get_referrers

collection: Event[bool, int] = Event()
"""Whether it is starting, and not ending; and its generation."""


def _tell(phase: str, info: dict[str, int]) -> None:
    for listener in collection.listeners:
        listener(phase == "start", info["generation"])


_callback = guarded("What the garbage collector frees is not measured", _tell)


def hear_collections() -> None:
    if _callback not in gc.callbacks:
        hooks.COLLECTIONS.add(gc.callbacks, _callback)


def collect_unseen() -> None:
    """A collection of which the program's own callbacks hear nothing."""
    callbacks, gc.callbacks[:] = gc.callbacks[:], [_callback]
    try:
        gc.collect()
    finally:
        gc.callbacks[:1] = callbacks


@contextmanager
def no_automatic_collection() -> Iterator[None]:
    """The probe's own allocations would set them off."""
    collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if collecting:
            gc.enable()
