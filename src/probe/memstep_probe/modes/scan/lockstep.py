"""Ends the ranks of a process group before the same iteration. One that left alone would hang or crash the others."""

import mmap
import os
import struct
import time
from contextlib import suppress

_PREFIX = "position-"
_POSITION = struct.Struct("q")
_GONE = -1
_POLL_SECONDS = 0.005
_PATIENCE_SECONDS = 20


def _before(iteration: int) -> int:
    return 2 * iteration


def _inside(iteration: int) -> int:
    return 2 * iteration + 1


class Lockstep:
    """Each rank shows its position in a small file, and so makes no collective call that the program could meet."""

    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._name = f"{_PREFIX}{os.getpid()}"
        with open(os.path.join(folder, self._name), "w+b", buffering=0) as file:
            file.write(_POSITION.pack(0))
            self._own = mmap.mmap(file.fileno(), _POSITION.size)

    def _show(self, position: int) -> None:
        self._own[:] = _POSITION.pack(position)

    def _others(self) -> list[int]:
        positions: list[int] = []
        with suppress(OSError):  # The folder goes when Memstep does.
            for name in os.listdir(self._folder):
                if name.startswith(_PREFIX) and name != self._name:
                    with open(os.path.join(self._folder, name), "rb") as file:
                        positions += _POSITION.unpack(file.read().ljust(_POSITION.size, b"\0"))
        return [position for position in positions if position != _GONE]

    def begin(self, iteration: int) -> None:
        self._show(_inside(iteration))

    def all_stop_before(self, iteration: int) -> bool:
        """Waits for the ranks that are behind. False when one has begun `iteration`, and so needs this one in it."""
        self._show(_before(iteration))
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while time.monotonic() < deadline:
            others = self._others()
            if any(position > _before(iteration) for position in others):
                return False
            if all(position == _before(iteration) for position in others):
                break
            time.sleep(_POLL_SECONDS)
        return True

    def leave(self) -> None:
        """No other rank waits for this one any more."""
        self._show(_GONE)
