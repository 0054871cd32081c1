"""What a debug session needs of the other modes."""

from collections.abc import Callable
from types import FrameType
from typing import Any, NamedTuple, Protocol

from ...ledger.line_meter import LineMeter
from ...runtime.events import Event
from ...runtime.records import Record


class Recording(Protocol):
    meter: LineMeter
    iteration_began: Event[FrameType]

    def start(self) -> None: ...
    def suspend(self) -> None: ...
    def nudge(self) -> None: ...
    def hold(self, frame: FrameType, cause: Record | None, is_step: bool) -> None: ...
    def release(self, closely: bool) -> None: ...


class Inspection(Protocol):
    def take(self, frames: list[FrameType]) -> list[Record]: ...
    def holders(self, tensor_id: int, frames: list[FrameType]) -> list[str] | None: ...
    def mark(self) -> None: ...
    def reach_stop(self) -> None: ...
    def leave_stop(self) -> None: ...


class OutOfMemoryAccounts(Protocol):
    request_accounted: Event[FrameType]

    def report(self, fatal: BaseException | None) -> None: ...
    def program_went_on(self) -> None: ...


class Scan(Protocol):
    def finish(self, ending: str) -> None: ...


class FullestMomentSearch(Protocol):
    def finish(self) -> list[Record]: ...
    def close(self) -> None: ...


class Partners(NamedTuple):
    recording: Recording
    inspection: Inspection
    out_of_memory: OutOfMemoryAccounts
    start_scan: Callable[[dict[str, Any], Callable[[FrameType], None]], Scan]
    """Takes its options, and what it does once it has seen enough."""
    find_fullest_moment: Callable[[], FullestMomentSearch]
