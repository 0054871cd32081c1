"""Runs a scan inside the program: follows the loop in focus, reports evidence, and ends between iterations."""

import atexit
import sys
from collections.abc import Callable
from time import perf_counter
from types import FrameType
from typing import Any

from .. import records
from ..frames import stack
from ..holders.out_of_memory import OutOfMemoryWatcher
from ..loops.finder import LoopFinder
from ..loops.loop import Loop, Work
from ..loops.training import in_data_loader_worker, source_trains
from ..memory.devices import Devices
from ..memory.history import History
from .collector import Collector
from .watch import Watch

_POLL_SECONDS = 0.05
_REPORT_SECONDS = 1.0
# A loop that runs a model in a script that can train may be extracting features, which is start-up.
_PREPARATION_ALLOWANCE = 5


def end_program(frame: FrameType) -> None:
    """SystemExit runs `finally` blocks and atexit, and passes `except Exception`."""
    raise SystemExit(0)


class Scanner:
    def __init__(
        self,
        options: dict[str, Any],
        finder: LoopFinder,
        devices: Devices,
        history: History,
        when_done: Callable[[FrameType], None] | None,
    ) -> None:
        self._options = options
        self._finder = finder
        self._devices = devices
        self._history = history
        self._when_done = when_done
        self._out_of_memory = OutOfMemoryWatcher(devices)
        self._collector: Collector | None = None
        self._watch: Watch | None = None
        self._watches = 0
        self._work = Work.PLAIN
        self._looping_since = 0.0
        self._polled_at = self._reported_at = 0.0
        self._done = False
        named = options.get("loop")
        finder.start(self, named and (named["file"], named["line"]))
        atexit.register(self._at_exit)

    def focus_changed(self, loop: Loop, frame: FrameType, replaces: bool) -> None:
        if self._done or "torch" not in sys.modules:
            return
        if in_data_loader_worker():
            self._finder.stop()
            return
        self._close_watch("replaced" if replaces else "loopEnded")
        records.release()
        self._collector = self._collector or Collector()
        self._watches += 1
        self._watch = Watch(loop, frame, self._devices, self._history, self._collector, self._options.get("skip", 0))
        if self._work < Work.TRAINING:
            self._looping_since = perf_counter()

    def iteration(self, loop: Loop, frame: FrameType) -> None:
        if self._watch is None and not self._done:
            self.focus_changed(loop, frame, replaces=False)  # A named loop may start before PyTorch is imported.
        if self._watch:
            self._watch_iteration(self._watch, frame)
        # Again at each pass, for a program that catches everything.
        if self._done and self._when_done:
            self._when_done(frame)

    def _watch_iteration(self, watch: Watch, frame: FrameType) -> None:
        news = watch.iteration(frame)
        now = perf_counter()
        if watch.loop.work > self._work:
            self._work, self._looping_since = watch.loop.work, now
        ending = self._reason_to_end(watch, now)
        if ending:
            watch.look_now(list(stack(frame)), dying=False)
            self.finish(ending)
        elif news or now - self._reported_at > _REPORT_SECONDS:
            self._report(watch, None)

    def _reason_to_end(self, watch: Watch, now: float) -> str | None:
        if now - self._polled_at > _POLL_SECONDS:
            self._polled_at = now
            if records.was_told("stop"):
                return "told"
        preparing = self._may_be_preparing(watch)
        limit = self._options.get("iterations")
        if limit is not None and not preparing and watch.completed - watch.settled_at >= limit:
            return "iterations"
        seconds = self._options.get("maxSeconds")
        if seconds is not None and now - self._looping_since > seconds * (_PREPARATION_ALLOWANCE if preparing else 1):
            return "time"
        return None

    @staticmethod
    def _may_be_preparing(watch: Watch) -> bool:
        return watch.loop.work < Work.TRAINING and source_trains()

    def _report(self, watch: Watch, ending: str | None) -> None:
        records.write(
            "evidence",
            watch=self._watches,
            ending=ending,
            preparing=self._may_be_preparing(watch),
            seconds=perf_counter() - self._looping_since,
            rank=records.rank().get("rank"),
            **watch.evidence(),
        )
        self._reported_at = perf_counter()

    def _close_watch(self, ending: str) -> None:
        watch, self._watch = self._watch, None
        if watch:
            self._report(watch, ending)
            watch.close()

    def finish(self, ending: str) -> None:
        atexit.unregister(self._at_exit)
        self._done = True
        self._close_watch(ending)
        if self._collector:
            self._collector.close()
            self._collector = None
        if self._when_done is not end_program:
            self._finder.stop()

    def _at_exit(self) -> None:
        """The traceback of an uncaught error still holds its frames, and with them the memory."""
        if not records.is_writing():
            return
        try:
            failure = self._out_of_memory.uncaught()
            if failure:
                if self._watch:
                    self._watch.look_now(failure.frames, dying=True)
                failure.report(self._watch.ledgers if self._watch else None)
            self.finish("programEnded")
        except Exception as error:
            records.report_failure("The scan's last evidence is lost", error)
