"""What the probe needs to know of a device, whichever framework uses it."""

from collections.abc import Callable
from typing import Protocol


class Allocator(Protocol):
    name: str

    def allocated(self) -> int: ...

    def reserved(self) -> int | None:
        """None where the framework keeps no reserve, or does not tell it."""

    def blocks(self) -> dict[int, int]:
        """The size of each live block, by address. Raises NotImplementedError where there is only a total."""


class TotalsOnly:
    """A device of which its framework tells only totals."""

    def __init__(self, name: str, allocated: Callable[[], int], reserved: Callable[[], int | None] = lambda: None):
        self.name = name
        self._allocated = allocated
        self._reserved = reserved

    def allocated(self) -> int:
        return int(self._allocated())

    def reserved(self) -> int | None:
        return self._reserved()

    def blocks(self) -> dict[int, int]:
        raise NotImplementedError(f"{self.name} has only a total")
