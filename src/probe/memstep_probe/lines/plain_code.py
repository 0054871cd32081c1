"""Gives `function.__code__` without its tripwires to whatever compiles, hashes or pickles a function."""

import atexit
import ctypes
import dis
import gc
import sys
from types import FrameType, FunctionType
from typing import Any

from ..runtime.frames import TOOL_MODULES, module_name
from ..runtime.guard import entry_point
from .rewriting import Tripwire, plain_code_of

# These match a function's code with that of running frames.
_FRAME_TOOLS = ("torch.", "line_profiler", "pysnooper", "snoop", "pytorch_memlab", "memory_profiler", "bdb")
_running_code: Any = vars(FunctionType)["__code__"]


def _wants_plain_code(reader: FrameType) -> bool:
    """A compiler's guard must see what runs. It is generated code, or is in C, where no frame spells the attribute."""
    code = reader.f_code
    is_generated = code.co_filename.startswith("<") and not code.co_filename.startswith("<frozen")
    if is_generated or "f_code" in code.co_names or module_name(reader).startswith((*_FRAME_TOOLS, *TOOL_MODULES)):
        return False
    reads_attribute = dis.opname[code.co_code[reader.f_lasti]] in ("LOAD_ATTR", "LOAD_METHOD")
    return "__code__" in (code.co_names if reads_attribute else [each for each in code.co_consts if type(each) is str])


class _CodeAttribute:
    def __get__(self, function: FunctionType | None, owner: object = None) -> Any:
        if function is None:
            return _running_code
        code = _running_code.__get__(function)
        constants = code.co_consts
        if constants and type(constants[-1]) is Tripwire:
            reader = sys._getframe().f_back
            if reader and _wants_plain_code(reader):
                return plain_code_of(code)
        return code

    __set__ = staticmethod(_running_code.__set__)
    __delete__ = staticmethod(_running_code.__delete__)


def _set_code_attribute(attribute: object) -> None:
    # A built-in type refuses `setattr`, so this writes to the dictionary behind its view.
    gc.get_referents(vars(FunctionType))[0]["__code__"] = attribute
    ctypes.pythonapi.PyType_Modified(ctypes.py_object(FunctionType))


def show_plain_code() -> None:
    entry_point(_CodeAttribute.__get__.__code__)
    _set_code_attribute(_CodeAttribute())
    atexit.register(_set_code_attribute, _running_code)
