"""Limits the share of the program's time that one kind of measuring takes."""

from collections.abc import Callable
from time import perf_counter


class Budget:
    def __init__(self, free_seconds: float, share: float, clock: Callable[[], float] = perf_counter) -> None:
        """`clock` times the work. With `thread_time`, waiting for a busy machine's processor costs nothing."""
        self._clock = clock
        self._free_seconds = free_seconds
        self._share = share
        self._started = perf_counter()
        self._spent = 0.0

    def spend_since(self, started: float) -> None:
        self._spent += self._clock() - started

    def count_share_from_now(self) -> None:
        """So that a long start-up earns nothing to spend in the loop."""
        self._started = perf_counter()

    def allows(self) -> bool:
        return self._spent <= self._free_seconds + self._share * (perf_counter() - self._started)
