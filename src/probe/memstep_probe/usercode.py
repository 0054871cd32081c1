"""Tells the user's own files from the standard library, installed packages and the tools."""

import os
import sys
from collections.abc import Sequence
from functools import lru_cache

_PACKAGE_FOLDERS = {"site-packages", "dist-packages"}
PROBE_FOLDER = os.path.dirname(os.path.abspath(__file__))


_real_folder = lru_cache(maxsize=4096)(os.path.realpath)


def _canonical(path: str) -> str:
    """Importing PyTorch asks about thousands of files, in few folders."""
    folder, name = os.path.split(os.path.abspath(path))
    return os.path.normcase(
        os.path.realpath(path) if os.path.islink(path) else os.path.join(_real_folder(folder), name)
    )


def _within(path: str, roots: Sequence[str]) -> bool:
    return any(path == root or path.startswith(root.rstrip(os.sep) + os.sep) for root in roots)


class UserCode:
    def __init__(self, include: Sequence[str] = (), exclude: Sequence[str] = ()) -> None:
        self._include = [_canonical(path) for path in include]
        self._exclude = [_canonical(path) for path in (*exclude, os.path.dirname(PROBE_FOLDER))]
        console_scripts = os.path.join(sys.prefix, "Scripts" if os.name == "nt" else "bin")
        self._python = [_canonical(path) for path in (os.path.dirname(os.__file__), console_scripts)]

    def __contains__(self, file: str) -> bool:
        path = _canonical(file)
        if file.startswith("<") or _within(path, self._exclude):
            return False
        if _within(path, self._include):
            return True
        return not _within(path, self._python) and _PACKAGE_FOLDERS.isdisjoint(path.split(os.sep))


def same_file(first: str, second: str) -> bool:
    return _canonical(first) == _canonical(second)
