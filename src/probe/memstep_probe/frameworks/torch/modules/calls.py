"""Hears modules being called, in a way that leaves the call as it is.

A forward hook would turn fast paths off, be copied and pickled with its module, and change what torch.compile guards.
A wrapper would add a frame. But `Module.__call__` looks up `_call_impl` anew for each call, and drops the bound method
as soon as that returns or raises. So a descriptor sees the start, and a weak reference to the method sees the end.
"""

import sys
from collections.abc import Callable
from types import FrameType, FunctionType, MethodType
from typing import Any

from ....runtime import hooks, imports
from ....runtime.guard import door, drop_own_entries, entry_point, guarded

UNMEASURED = "Memory is not divided by module"
_NAME, _CALLER = "_call_impl", "_wrapped_call_impl"

Listener = Callable[[MethodType, FrameType], None]
"""Takes the method that lives as long as the call, and must not keep it."""


class _Heard:
    def __init__(self, plain: FunctionType, listener: Listener) -> None:
        self.plain = plain
        self.listener: Listener | None = listener

    def __get__(self, module: object, owner: object = None) -> object:
        if module is None:
            return self.plain
        method, listener = MethodType(self.plain, module), self.listener
        try:
            if listener and sys._getframe(1).f_code.co_name == _CALLER:
                listener(method, sys._getframe(1))
        except (RecursionError, ValueError):
            pass  # The stack is full, or has no caller.
        except BaseException as error:
            drop_own_entries(error)
            raise
        return method

    def __getattr__(self, name: str) -> Any:
        """A guard of torch.compile may look for the function's code in the class's dictionary."""
        return getattr(self.plain, name)


class ModuleCalls:
    def __init__(self, listener: Listener, compiling: Callable[[], None]) -> None:
        """Hearing stops when torch.compile begins to trace, and `compiling` is then called."""
        self._listener = guarded(UNMEASURED, listener)
        self._class: Any = None
        self._heard: _Heard | None = None
        self.has_compiled = False
        door(_Heard.__get__.__code__)
        entry_point(_Heard.__getattr__.__code__)
        hooks.TORCH_MODULES.undone_by(self.stop)

        def make_way() -> None:
            self.has_compiled = True
            self.stop()
            compiling()

        def attach(modules: Any) -> None:
            self._class = modules.Module
            self.start()

        def hear_tracing(convert_frame: Any) -> None:
            name = "trace_frame" if hasattr(convert_frame, "trace_frame") else "_compile"
            hooks.TORCH_MODULES.precede(convert_frame, name, guarded(UNMEASURED, make_way))

        imports.when_defined("torch.nn.modules.module", "Module", attach)
        imports.when_defined("torch._dynamo.convert_frame", "_compile", hear_tracing)

    @property
    def is_listening(self) -> bool:
        return self._heard is not None

    def start(self) -> None:
        plain = vars(self._class).get(_NAME) if self._class else None
        if type(plain) is _Heard:  # The program has saved it, and put it back.
            plain = plain.plain
        if type(plain) is FunctionType and not self._heard:
            self._heard = _Heard(plain, self._listener)
            setattr(self._class, _NAME, self._heard)

    def stop(self) -> None:
        heard, self._heard = self._heard, None
        if heard:
            heard.listener = None
            if vars(self._class).get(_NAME) is heard:
                setattr(self._class, _NAME, heard.plain)
