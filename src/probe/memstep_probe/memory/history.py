"""Shares the CUDA allocator's one history recorder with a program that may want it too."""

import sys
from collections.abc import Callable
from typing import Any

from .. import imports, records
from .devices import Devices

MAX_ENTRIES = 500_000
Snapshot = dict[str, Any]


class History:
    """Private API, seen in PyTorch 2.13 and 2.14. Records no stacks: sites already say which line is running."""

    def __init__(self, devices: Devices) -> None:
        self._devices = devices
        self.program_owns_it = False
        self._configuring = False
        self._unsupported = False
        self.recording = False
        imports.when_defined("torch._C", "_TensorBase", self._watch_program)

    def _watch_program(self, extension: Any) -> None:
        for name in ("_cuda_record_memory_history", "_cuda_record_memory_history_legacy"):
            if hasattr(extension, name):
                setattr(extension, name, self._yielding_to_program(getattr(extension, name)))

    def _yielding_to_program(self, record: Callable[..., None]) -> Callable[..., None]:
        def record_memory_history(enabled: object, *args: object) -> None:
            if not self._configuring:
                self.stop()
                self.program_owns_it = bool(enabled)
            record(enabled, *args)

        return record_memory_history

    def _configure(self, enabled: str | None) -> None:
        self._configuring = True
        try:
            sys.modules["torch"].cuda.memory._record_memory_history(enabled, context=None, max_entries=MAX_ENTRIES)
            self.recording = enabled is not None
        except (RuntimeError, TypeError, AttributeError) as error:
            self._give_up(error)
        finally:
            self._configuring = False

    def _give_up(self, error: Exception) -> None:
        self._unsupported = True
        records.report_failure("This CUDA allocator keeps no history, so peaks and origins may be unknown", error)

    def restart(self) -> None:
        """Records from now on, dropping Memstep's earlier entries. Does nothing while the program records."""
        self.stop()
        if self._devices.cuda_started and not self.program_owns_it and not self._unsupported:
            self._configure("all")

    def stop(self) -> None:
        if self.recording:
            self._configure(None)

    def snapshot(self) -> Snapshot | None:
        """Only of Memstep's own history: taking one adds an entry, which the program would see in its own."""
        if not self.recording:
            return None
        try:
            snapshot: Snapshot = sys.modules["torch"].cuda.memory._snapshot()
        except RuntimeError as error:
            self._give_up(error)
            return None
        return snapshot


def segments_of(snapshot: Snapshot, device: int) -> list[dict[str, Any]]:
    return [segment for segment in snapshot["segments"] if segment["device"] == device]
