"""Shares the CUDA allocator's one history recorder with a program that may want it too. It records no stacks."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from threading import get_ident
from typing import Any, NamedTuple

from ...ledger.devices import Devices
from ...ledger.history import History, Stretch
from ...ledger.source import Counters
from ...runtime import hooks, records
from ...runtime.guard import guarded
from .cuda import CudaSource, Segments, live_blocks, spare_references
from .replay import entries_of, levels_in, rounded
from .unseen_blocks import UnseenBlocks

_MAX_ENTRIES = 500_000
# Beyond this, listing every block at each cut costs more than the stretch itself.
_MOST_BLOCKS_ALWAYS_LISTED = 5000
_ONLY_ENTRIES = 1, 1, True  # The blocks of a pool that cannot exist, since one half of an id is always 0.


class _Start(NamedTuple):
    counters: Counters
    segments: Segments | None


class CudaHistory(History):
    def __init__(self, devices: Devices) -> None:
        super().__init__()
        self._devices = devices
        self._users: dict[object, bool] = {}
        self._starts: dict[CudaSource, _Start] = {}
        self._sizes: dict[CudaSource, dict[int, int]] = {}
        self._thread: int | None = None
        """The one that turned it on. PyTorch warns if another turns it off."""
        self._is_configuring = self._has_failed = False

    def _sources(self) -> list[CudaSource]:
        return [each for each in self._devices.known if type(each) is CudaSource]

    def yield_to_program(self, extension: Any) -> None:
        def hand_over(is_wanted: bool) -> None:
            self._devices.in_use()
            self.cut()
            self._turn_off()
            was_programs, self.is_programs = self.is_programs, is_wanted
            if not is_wanted:
                CudaSource.unseen = None
            elif self.is_listed_regardless and not was_programs and CudaSource.journal:
                listed = {each.index: each.blocks() for each in self._sources()}
                CudaSource.unseen = UnseenBlocks(CudaSource.journal, listed)

        hand_over_safely = guarded("Peaks and origins may be unknown", hand_over)

        def record(plain: Callable[..., None], enabled: object, *arguments: object) -> None:
            if not self._is_configuring:
                hand_over_safely(bool(enabled))
            plain(enabled, *arguments)

        for name in ("_cuda_record_memory_history", "_cuda_record_memory_history_legacy"):
            if hasattr(extension, name):
                hooks.TORCH_HISTORY.wrap(extension, name, record)

    @contextmanager
    def _asking(self) -> Iterator[Any]:
        self._is_configuring = True
        try:
            yield sys.modules["torch"].cuda.memory
        except (RuntimeError, TypeError, AttributeError) as error:
            self._has_failed, self.is_recording = True, False
            records.report_failure("This CUDA allocator keeps no history, so peaks and origins may be unknown", error)
        finally:
            self._is_configuring = False

    def _record_afresh(self) -> None:
        with self._asking() as memory:
            record = partial(memory._record_memory_history, context=None, max_entries=_MAX_ENTRIES)
            try:
                record("all", clear_history=True)
            except TypeError:  # An older PyTorch clears it only by turning it off.
                record(None)
                record("all")
            self.is_recording, self._thread = True, self._thread or get_ident()

    def _turn_off(self) -> None:
        if self._thread is not None:
            with self._asking() as memory:
                memory._record_memory_history(None)
        self.is_recording, self._thread, self._starts, self._sizes = False, None, {}, {}

    def open(self, user: object, needs_levels: bool = False) -> None:
        self._users[user] = needs_levels
        if self.is_recording:
            self.cut()
        elif self._sources() and not (self.is_programs or self._has_failed):
            self._record_afresh()
            self._starts = {each: _Start(each.counters(), None) for each in self._sources()}
        for source, start in self._starts.items() if needs_levels and self.is_recording else ():
            if start.segments is None:
                with self._asking():
                    self._starts[source] = _Start(start.counters, source.segments())

    def close(self, user: object) -> None:
        self._users.pop(user, None)
        if not self._users and self._thread == get_ident():
            self._turn_off()

    def cut(self) -> None:
        now = {each: each.counters() for each in self._sources()} if self.is_recording else {}
        changed = {each: now[each] for each in now if each not in self._starts or now[each] != self._starts[each][0]}
        if not changed:
            return
        stretches: dict[CudaSource, Stretch] = {}
        with self._asking() as memory:
            stretches = self._from_entries_alone(changed) or self._from_snapshot(memory._snapshot(), changed)
        if self.is_recording:
            self._record_afresh()
        for source, stretch in stretches.items():
            self.stretch_ended(source, stretch)

    def _from_snapshot(self, snapshot: Any, changed: dict[CudaSource, Counters]) -> dict[CudaSource, Stretch]:
        stretches = {}
        for source, after in changed.items():
            segments, events = source.own_segments(snapshot["segments"]), snapshot["device_traces"][source.index]
            start, self._starts[source] = self._starts.get(source), _Start(after, segments)
            self._sizes[source] = blocks = live_blocks(segments)
            if start:
                levels = partial(levels_in, start.segments, events, start.counters, after)
                stretches[source] = Stretch(start.counters, after, entries_of(events), blocks, True, levels)
        return stretches

    def _from_entries_alone(self, changed: dict[CudaSource, Counters]) -> dict[CudaSource, Stretch] | None:
        """Where many blocks are alive, and the counters confirm that no block got more than its rounded request."""
        if any(self._users.values()) or not all(
            len(self._sizes.get(each, ())) > _MOST_BLOCKS_ALWAYS_LISTED for each in changed
        ):
            return None
        spare_references(*_ONLY_ENTRIES)
        try:
            traces = sys.modules["torch"]._C._cuda_memorySnapshot(_ONLY_ENTRIES)["device_traces"]
        except (RuntimeError, TypeError, AttributeError):
            return None
        stretches = {}
        for source, after in changed.items():
            before, entries = self._starts[source].counters, entries_of(traces[source.index])
            if sum(rounded(size) for _, size in entries) != after.ever_allocated - before.ever_allocated:
                return None
            blocks = {address: rounded(size) for address, size in entries}
            stretches[source] = Stretch(before, after, entries, blocks, False, lambda: None)
        self._starts |= {source: _Start(after, None) for source, after in changed.items()}
        return stretches
