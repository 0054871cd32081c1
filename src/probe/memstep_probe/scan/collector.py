"""Collects garbage between iterations, which is the only way to tell a cycle from a leak."""

import gc
from collections.abc import Callable

from ..lines.dynamo import never_compile

_OLDEST_GENERATION = 2


class Collector:
    """Freezes the objects that exist at its start, so that a collection costs microseconds and not 0.3 s."""

    def __init__(self) -> None:
        self.program_collections = 0
        self._collecting = False
        self._program_froze = gc.get_freeze_count() > 0
        gc.collect()
        self._freeze()
        never_compile(Collector._on_collection.__code__)
        gc.callbacks.append(self._on_collection)

    def _freeze(self) -> None:
        if not self._program_froze:
            gc.freeze()

    def _thaw(self) -> None:
        if not self._program_froze:
            gc.unfreeze()

    def _on_collection(self, phase: str, info: dict[str, int]) -> None:
        """A full collection of the program's own must free all that it would without Memstep."""
        if self._collecting or info["generation"] != _OLDEST_GENERATION:
            return
        if phase == "start":
            self.program_collections += 1
            self._thaw()
        else:
            self._freeze()

    def collect(self, inspect: Callable[[list[object]], None] | None = None) -> None:
        """`inspect` sees the garbage before it is freed."""
        self._collecting = True
        flags, kept = gc.get_debug(), len(gc.garbage)
        try:
            if inspect:
                gc.set_debug(gc.DEBUG_SAVEALL)
                gc.collect()
                inspect(gc.garbage[kept:])
        finally:
            if inspect:
                gc.set_debug(flags)
                del gc.garbage[kept:]
            gc.collect()
            self._collecting = False

    def all_objects(self) -> list[object]:
        """Those that have survived a collection, which leaves out what the probe has made since the last."""
        self._thaw()
        try:
            return gc.get_objects(_OLDEST_GENERATION)
        finally:
            self._freeze()

    def close(self) -> None:
        gc.callbacks.remove(self._on_collection)
        self._thaw()
