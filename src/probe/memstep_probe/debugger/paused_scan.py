"""A scan that starts from a stop, passes over breakpoints, and ends in a stop."""

from types import FrameType
from typing import Any

from ..inventory.out_of_memory import OutOfMemoryWatcher
from ..loops.finder import LoopFinder
from ..memory.devices import Devices
from ..memory.history import History
from ..record.recorder import Recorder
from .control import Stopper, mute_breakpoints


class PausedScan:
    def __init__(
        self,
        recorder: Recorder,
        finder: LoopFinder,
        devices: Devices,
        history: History,
        out_of_memory: OutOfMemoryWatcher,
        stopper: Stopper,
    ) -> None:
        self._recorder = recorder
        self._stopper = stopper
        self._parts = finder, devices, history, out_of_memory
        self._scanner: Any = None

    def start(self, options: dict[str, Any]) -> None:
        from ..scan.scanner import Scanner  # Most sessions never scan.

        mute_breakpoints(True)
        self._recorder.suspend()
        self._scanner = Scanner(options, *self._parts, self._stop)

    def _stop(self, frame: FrameType) -> None:
        self._stopper.stop(frame, {"reason": "pause", "description": "The scan has ended"})

    def end(self) -> None:
        """At any stop: the scan's own, an exception, or the user's pause."""
        scanner, self._scanner = self._scanner, None
        if scanner:
            scanner.finish("told")
            mute_breakpoints(False)
            self._recorder.start()
