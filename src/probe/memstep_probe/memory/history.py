"""Shares the CUDA allocator's one history recorder with a program that may want it too."""

import sys
from collections.abc import Callable
from typing import Any, Protocol

from .. import imports, records
from .devices import Devices

MAX_ENTRIES = 500_000
Snapshot = dict[str, Any]


class Reader(Protocol):
    def history_ends(self) -> None:
        """The last chance to read the entries so far."""

    def history_restarted(self) -> None: ...


class History:
    """Private API, seen in PyTorch 2.13 and 2.14. Records no stacks: sites already say which line is running."""

    def __init__(self, devices: Devices) -> None:
        self._devices = devices
        self.program_owns_it = False
        self._configuring = False
        self._unsupported = False
        self._users: set[object] = set()
        self.readers: list[Reader] = []
        self.recording = False
        imports.when_torch_loads(self._watch_program)

    def leave_to_program(self) -> None:
        """For a probe that starts late, and has not seen what the program did before."""
        self._unsupported = True
        if self._devices.cuda_started:
            self.program_owns_it = getattr(sys.modules["torch"]._C, "_cuda_isHistoryEnabled", lambda: True)()

    def _watch_program(self, extension: Any) -> None:
        for name in ("_cuda_record_memory_history", "_cuda_record_memory_history_legacy"):
            if hasattr(extension, name):
                setattr(extension, name, self._yielding_to_program(getattr(extension, name)))

    def _yielding_to_program(self, record: Callable[..., None]) -> Callable[..., None]:
        def record_memory_history(enabled: object, *args: object) -> None:
            if not self._configuring:
                self._end()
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

    def _end(self) -> None:
        for reader in self.readers:
            reader.history_ends()
        if self.recording:
            self._configure(None)

    def restart(self, user: object) -> None:
        """Records from now on, dropping Memstep's earlier entries. Records nothing while the program does."""
        self._users.add(user)
        self._end()
        if self._devices.cuda_started and not self.program_owns_it and not self._unsupported:
            self._configure("all")
        for reader in self.readers:
            reader.history_restarted()

    def stop(self, user: object) -> None:
        self._users.discard(user)
        if self.recording and not self._users:
            self._configure(None)

    def snapshot(self) -> Snapshot | None:
        """Only of Memstep's own history: taking one adds an entry, which the program would see in its own."""
        if not self.recording:
            return None
        try:
            snapshot: Snapshot = sys.modules["torch"].cuda.memory._snapshot()
        except (RuntimeError, AttributeError) as error:
            self._give_up(error)
            return None
        return snapshot


def segments_of(snapshot: Snapshot, device: int) -> list[dict[str, Any]]:
    return [segment for segment in snapshot["segments"] if segment["device"] == device]
