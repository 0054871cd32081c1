"""A scan that starts from a stop, passes over breakpoints, and ends in a stop."""

from types import FrameType
from typing import Any

from .control import Stopper, mute_breakpoints
from .partners import Partners, Scan


class PausedScan:
    def __init__(self, partners: Partners, stopper: Stopper) -> None:
        self._partners = partners
        self._stopper = stopper
        self._scan: Scan | None = None

    def start(self, options: dict[str, Any]) -> None:
        mute_breakpoints(True)
        self._partners.recording.suspend()
        self._scan = self._partners.start_scan(options, self._stop)

    def _stop(self, frame: FrameType) -> None:
        self._stopper.stop(frame, {"reason": "pause", "description": "The scan has ended"})

    def end(self) -> None:
        """At any stop: the scan's own, an exception, or the user's pause."""
        scan, self._scan = self._scan, None
        if scan:
            scan.finish("told")
            mute_breakpoints(False)
            self._partners.recording.start()
