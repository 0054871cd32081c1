"""A scan that starts from a stop, passes over breakpoints, and ends in a stop."""

import json

from ..loops.finder import LoopFinder
from ..memory.devices import Devices
from ..memory.history import History
from ..scan.scanner import Scanner
from .control import mute_breakpoints, pause_in


class PausedScan:
    def __init__(self, finder: LoopFinder, devices: Devices, history: History) -> None:
        self._parts = finder, devices, history
        self._scanner: Scanner | None = None

    def start(self, options_in_hex: str) -> None:
        """Hex keeps a path from being read as code on its way through `evaluate`."""
        mute_breakpoints(True)
        self._scanner = Scanner(json.loads(bytes.fromhex(options_in_hex)), *self._parts, pause_in)

    def end(self) -> None:
        """At any stop: the scan's own, an exception, or the user's pause."""
        scanner, self._scanner = self._scanner, None
        if scanner:
            scanner.finish("told")
            mute_breakpoints(False)
