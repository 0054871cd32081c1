"""Limits the share of the program's time that one kind of measuring takes."""

from time import perf_counter


class Budget:
    def __init__(self, free_seconds: float, share: float) -> None:
        self._free_seconds = free_seconds
        self._share = share
        self._started = perf_counter()
        self._spent = 0.0

    def spend_since(self, started: float) -> None:
        self._spent += perf_counter() - started

    def allows(self) -> bool:
        return self._spent <= self._free_seconds + self._share * (perf_counter() - self._started)
