"""The table through which a loaded ELF library calls functions that another may replace."""

import ctypes
import struct
from collections.abc import Container
from typing import NamedTuple

_STRTAB, _SYMTAB, _RELA, _RELASZ, _JMPREL, _PLTRELSZ = 5, 6, 7, 8, 23, 2
_BIND_NOW, _FLAGS, _FLAGS_1 = 24, 30, 0x6FFFFFFB
_GLOB_DAT, _JUMP_SLOT = 6, 7


class Slot(NamedTuple):
    address: int
    is_read_only: bool
    """As in conda-forge's builds, which bind every function at load."""

    def read(self) -> int:
        return ctypes.c_size_t.from_address(self.address).value

    def write(self, function: int) -> None:
        """Raises OSError where the system does not allow it."""
        if self.is_read_only:
            with open("/proc/self/mem", "r+b", buffering=0) as memory:  # The page stays read-only.
                memory.seek(self.address)
                memory.write(struct.pack("Q", function))
        else:
            ctypes.c_size_t.from_address(self.address).value = function


def import_slots(library: ctypes.PyDLL, wanted: Container[bytes]) -> dict[bytes, Slot]:
    """By the function's name. For x86-64 Linux."""
    link_map = ctypes.c_void_p()
    if ctypes.PyDLL(None).dlinfo(ctypes.c_void_p(library._handle), 2, ctypes.byref(link_map)):  # RTLD_DI_LINKMAP
        return {}
    base, _, entry = struct.unpack("3Q", ctypes.string_at(link_map, 24))
    dynamic: dict[int, int] = {}
    while (pair := struct.unpack("2Q", ctypes.string_at(entry, 16)))[0]:
        dynamic[pair[0]], entry = pair[1], entry + 16

    def located(tag: int) -> int:
        return int(dynamic[tag] + base * (dynamic[tag] < base))

    binds_now = bool(_BIND_NOW in dynamic or dynamic.get(_FLAGS, 0) & 8 or dynamic.get(_FLAGS_1, 0) & 1)
    names, symbols, slots = located(_STRTAB), located(_SYMTAB), {}
    for table, size in ((_RELA, _RELASZ), (_JMPREL, _PLTRELSZ)):
        relocations = ctypes.string_at(located(table), dynamic[size]) if table in dynamic else b""
        for offset, info, _ in struct.iter_unpack("3Q", relocations):
            if (kind := info & 0xFFFFFFFF) in (_GLOB_DAT, _JUMP_SLOT):
                name = ctypes.string_at(names + ctypes.c_uint32.from_address(symbols + 24 * (info >> 32)).value)
                if name in wanted:
                    slots[name] = Slot(base + offset, binds_now or kind == _GLOB_DAT)
    return slots
