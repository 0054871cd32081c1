"""A journal of libc10's allocations, so that a ledger's cost follows what has changed, and not what is alive.

libc10 counts blocks, and reports each to the profiler, while `memoryProfilingEnabled` says so. It calls both functions
through its own table of imports. Two entries there are pointed at a few instructions, which say yes, and which note
the block before they go on to the real report. A Python callback would need the GIL in every thread that allocates.
"""

import ctypes
import mmap
import os
import struct
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import repeat
from operator import mul

from ...ledger.gauge import Watcher
from ...runtime.budgets import effort
from .import_slots import import_slots

_IS_PROFILING = b"_ZN3c1022memoryProfilingEnabledEv"
_REPORT = b"_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE"
_ENTRIES = 1 << 16
_HEADER_WORDS = 2  # Entries begun, and entries finished.
_ATTEMPTS = 1000
# A row for each index of a device: its level, and then a mark for each watcher.
_ROWS, _ROW_WORDS = 256, 8
CPU_INDEX = 0xFF
ADDRESS_BITS, INDEX_SHIFT = 48, 56

_SAY_YES = bytes.fromhex("f30f1efa b801000000 c3")  # endbr64; mov eax, 1; ret


def _marking(rows: int) -> bytes:
    """x86-64. A peak is the level just before a release, or else the present one, so only releases move the marks."""
    offsets = (8 + 8 * watcher for watcher in Watcher)
    marks = bytes.fromhex("4889d0 4829f0")  # mov rax, rdx; sub rax, rsi
    # cmp rax, [r10+offset]; jle past; mov [r10+offset], rax
    marks += b"".join(bytes.fromhex(f"493b42{offset:02x} 7e04 498942{offset:02x}") for offset in offsets)
    return b"".join(
        (
            b"\x49\xba" + struct.pack("Q", rows),  # mov r10, rows
            bytes.fromhex("4489c0 0fb6c4 c1e006 4901c2"),  # mov eax, r8d; movzx eax, ah; shl eax, 6; add r10, rax
            bytes.fromhex(f"498912 4885f6 79{len(marks):02x}"),  # mov [r10], rdx; test rsi, rsi; jns past the marks
            marks,
        )
    )


def _noting(ring: int, rows: int, report: int, with_device: bool) -> bytes:
    """x86-64. rdi has the address; rsi the size, negative for a release; rdx the total after it; r8 the device."""
    return b"".join(
        (
            bytes.fromhex("f30f1efa") + _marking(rows),  # endbr64
            b"\x49\xbb" + struct.pack("Q", ring),  # mov r11, ring
            bytes.fromhex("b801000000 f0490fc103"),  # mov eax, 1; lock xadd [r11], rax
            b"\x25" + struct.pack("I", _ENTRIES - 1) + bytes.fromhex("48c1e004"),  # and eax, mask; shl rax, 4
            bytes.fromhex("49897c0310 4989740318"),  # mov [r11+rax+16], rdi; mov [r11+rax+24], rsi
            bytes.fromhex("664589440316") * with_device,  # mov [r11+rax+22], r8w
            bytes.fromhex("f049ff4308"),  # lock inc qword [r11+8]
            b"\x48\xb8" + struct.pack("Q", report) + b"\xff\xe0",  # mov rax, report; jmp rax
        )
    )


class Journal:
    def __init__(self, library: ctypes.PyDLL, of_devices: bool = False) -> None:
        """Raises OSError where there can be none. With `of_devices`, an address has its device in its top bytes."""
        is_known = sys.platform == "linux" and os.uname().machine == "x86_64" and sys.maxsize > 1 << 32
        slots = import_slots(library, (_IS_PROFILING, _REPORT)) if is_known else {}
        if of_devices:  # Their allocator reports whether or not anyone profiles.
            slots.pop(_IS_PROFILING, None)
        if len(slots) < 2 - of_devices:
            raise OSError("libc10's calls cannot be redirected")
        # Never unmapped: tensors are freed until the process ends.
        libc = ctypes.PyDLL(None)
        libc.mmap.restype = ctypes.c_ssize_t
        words = _HEADER_WORDS + 2 * _ENTRIES + _ROWS * _ROW_WORDS
        size, flags = ctypes.c_size_t(mmap.PAGESIZE + 8 * words), mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS
        page = libc.mmap(None, size, mmap.PROT_READ | mmap.PROT_WRITE, flags, -1, ctypes.c_long(0))
        if page == -1:
            raise OSError("no memory for it")
        ring, report = page + mmap.PAGESIZE, ctypes.cast(library[_REPORT.decode()], ctypes.c_void_p).value or 0
        code = _SAY_YES + _noting(ring, ring + 8 * (_HEADER_WORDS + 2 * _ENTRIES), report, of_devices)
        ctypes.memmove(page, code, len(code))
        if libc.mprotect(ctypes.c_void_p(page), ctypes.c_size_t(mmap.PAGESIZE), mmap.PROT_READ | mmap.PROT_EXEC):
            raise OSError("this system allows no new code")
        self._words = memoryview((ctypes.c_char * (8 * words)).from_address(ring)).cast("B").cast("q")
        self._read_to = 0
        self._originals = {slot: slot.read() for slot in slots.values()}
        for name, slot in slots.items():
            slot.write(page if name == _IS_PROFILING else page + len(_SAY_YES))

    def stop(self) -> None:
        for slot, address in self._originals.items():
            with suppress(OSError):  # A process that has dropped its privileges goes on noting, to no effect.
                slot.write(address)

    def forked(self) -> None:
        """A thread that was in the middle of an entry is gone."""
        self._words[1] = self._words[0]

    @property
    def length(self) -> int:
        return self._words[0]

    def row(self, index: int) -> memoryview:
        first = _HEADER_WORDS + 2 * _ENTRIES + index * _ROW_WORDS
        return self._words[first : first + _ROW_WORDS]

    def changes(self) -> dict[int, int] | None:
        """Since the last call."""
        self._read_to, changes = self.changes_since(self._read_to)
        return changes

    def changes_since(self, start: int) -> tuple[int, dict[int, int] | None]:
        """The journal's length, and each address's last size. None once more has happened than the journal holds."""
        end, entries = self.entries_since(start)
        return end, None if entries is None else dict(zip(entries[::2], entries[1::2], strict=True))

    def lengths(self) -> Iterator[int]:
        return map(self._words.__getitem__, repeat(0))

    def entries_since(self, start: int) -> tuple[int, list[int] | None]:
        """Likewise, with every address and size in turn."""
        words = self._words
        for _ in range(_ATTEMPTS):  # Threads that write need no GIL, so they finish meanwhile.
            finished, end = words[1], words[0]
            if finished == end:
                break
        if end == start:
            return end, []
        if end != finished or end - start > _ENTRIES:
            return end, None
        first, past = _HEADER_WORDS + 2 * (start % _ENTRIES), _HEADER_WORDS + 2 * _ENTRIES
        entries = words[first : min(past, first + 2 * (end - start))].tolist()
        if wrapped := 2 * (end - start) - len(entries):
            entries += words[_HEADER_WORDS : _HEADER_WORDS + wrapped].tolist()
        effort.steps += (end - start) // 8
        return end, entries if words[0] - start <= _ENTRIES else None


class JournalGauge:
    def __init__(self, journal: Journal, index: int, level: Callable[[], int] | None = None) -> None:
        """`level` is for an allocator that reports outside its lock, so that the last report may not be the latest."""
        self._journal, self._index, self._row = journal, index, journal.row(index)
        self.level: Callable[[], int] = level or partial(self._row.__getitem__, 0)

    def highest(self, watcher: Watcher) -> int:
        row, level = self._row, self.level()
        mark, row[watcher + 1] = row[watcher + 1], 0
        return mark if mark > level else level

    def positions(self) -> Iterator[int]:
        return self._journal.lengths()

    def entries_since(self, position: int) -> tuple[list[int], list[int]] | None:
        entries = self._journal.entries_since(position)[1]
        if entries is None:
            return None
        keys, sizes = entries[::2], entries[1::2]
        if self._index == CPU_INDEX:
            return keys, sizes
        mask, own = (1 << ADDRESS_BITS) - 1, [key >> INDEX_SHIFT == self._index for key in keys]
        return list(map(mul, (key & mask for key in keys), own)), list(map(mul, sizes, own))

    def position(self) -> int:
        return self._journal.length

    def changes_since(self, position: int) -> dict[int, int] | None:
        changes = self._journal.changes_since(position)[1]
        if changes is None or self._index == CPU_INDEX:
            return changes
        mask = (1 << ADDRESS_BITS) - 1
        return {key & mask: size for key, size in changes.items() if key >> INDEX_SHIFT == self._index}


def load_library(torch_folder: str, name: str) -> ctypes.PyDLL:
    bundled = os.path.join(torch_folder, "lib", name)
    return ctypes.PyDLL(bundled if os.path.exists(bundled) else name)
