"""Has faulthandler write the stack of a segmentation fault or an abort to a file, unless the program uses it."""

import faulthandler
import functools
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from ..guard import drop_own_entries

# So high that a program which closes it gets the number again only with as many files open.
_LOWEST_DESCRIPTOR = 1000

_descriptor: int | None = None
_is_ours = False


def _hide() -> None:
    """Never undone: turning faulthandler off would remove the handlers that a library has put on top of it."""

    def replace(name: str, while_ours: Callable[..., object]) -> None:
        plain = getattr(faulthandler, name)

        def replacement(*arguments: Any, **options: Any) -> object:
            try:
                return while_ours(plain, *arguments, **options) if _is_ours else plain(*arguments, **options)
            except BaseException as error:
                drop_own_entries(error)
                raise

        setattr(faulthandler, name, functools.wraps(plain)(replacement))

    def hand_over(enable: Callable[..., None], *arguments: Any, **options: Any) -> None:
        global _is_ours
        enable(*arguments, **options)
        _is_ours = False

    replace("enable", hand_over)
    replace("disable", lambda plain: False)
    replace("is_enabled", lambda plain: False)


def _point_at(path: str) -> None:
    if _descriptor is not None:
        with suppress(OSError), open(path, "ab") as file:
            os.dup2(file.fileno(), _descriptor, inheritable=False)


def write_faults_to(path: str) -> None:
    global _descriptor, _is_ours
    if _descriptor is not None:
        return _point_at(path)
    # On Windows it also reports exceptions that native code goes on to handle.
    if sys.platform == "win32" or faulthandler.is_enabled():
        return
    import fcntl

    with suppress(OSError), open(path, "ab") as file:
        lowest = min(_LOWEST_DESCRIPTOR, os.sysconf("SC_OPEN_MAX") - 8)
        _descriptor, _is_ours = fcntl.fcntl(file, fcntl.F_DUPFD_CLOEXEC, lowest), True
        faulthandler.enable(_descriptor, all_threads=False)  # Reading a running thread's stack can itself crash.
        _hide()
        os.register_at_fork(after_in_child=functools.partial(_point_at, os.devnull))
