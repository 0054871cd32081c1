"""Tells the user's own files from the standard library, installed packages and the tools, and keeps their text."""

import ast
import os
import re
import sys
import warnings
from collections.abc import Sequence
from functools import lru_cache
from importlib.util import decode_source
from types import FrameType, ModuleType
from typing import Any

from . import records
from .events import Event
from .frames import stack
from .records import Record

_PACKAGE_FOLDERS = {"site-packages", "dist-packages"}
PROBE_FOLDER = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
# Following a module's top level means parsing it. Beyond this, a module is parsed only when its functions run.
_MOST_LINES_FOLLOWED_AT_IMPORT = 10_000

Place = tuple[str, int]
"""A file, as its code objects name it, and the first line of a statement."""

sources: dict[str, str] = {}
"""The text of each user file that has been loaded, by the name that its code objects carry."""
own_file_loaded: Event[str] = Event()
_absolute_paths: dict[str, str] = {}
_followed_at_import: dict[str, int] = {}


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

    def load(self, file: str) -> bool:
        """Keeps and records the text of a file whose code is about to run. False if it is not the user's."""
        if file not in self:
            return False
        try:
            with open(file, "rb") as stream:
                text = decode_source(stream.read())
        except (OSError, SyntaxError, ValueError):
            return False
        if sources.get(file) != text:
            sources[file], _absolute_paths[file] = text, os.path.abspath(file)
            records.write("source", file=absolute(file), text=text)
            own_file_loaded(file)
        return True


def same_file(first: str, second: str) -> bool:
    return _canonical(first) == _canonical(second)


def follows_top_level(file: str) -> bool:
    """The first file is the script, which always is."""
    lines = sources[file].count("\n")
    if not _followed_at_import or sum(_followed_at_import.values()) + lines <= _MOST_LINES_FOLLOWED_AT_IMPORT:
        _followed_at_import.setdefault(file, lines if _followed_at_import else 0)
    return file in _followed_at_import


def absolute(file: str) -> str:
    """The file's path as it was at load time, before any change of directory."""
    return _absolute_paths.get(file, file)


def place_record(place: Place | None) -> Record | None:
    return place and {"file": absolute(place[0]), "line": place[1]}


@lru_cache(maxsize=4096)
def source_line(place: Place) -> str:
    return sources[place[0]].split("\n")[place[1] - 1]


def parse_quietly(text: str) -> ast.Module:
    """Python has warned of odd escapes already. `catch_warnings` would make it repeat the program's other warnings."""
    filters: Any = warnings.filters
    quiet = "ignore", None, Warning, re.compile("<memstep>"), 0
    filters.insert(0, quiet)
    try:
        return ast.parse(text, "<memstep>")
    finally:
        filters.remove(quiet)


def is_user(frame: FrameType) -> bool:
    return frame.f_code.co_filename in sources


def user_frames(frame: FrameType | None) -> list[FrameType]:
    """From `frame` outwards."""
    return [each for each in stack(frame) if each.f_code.co_filename in sources]


def is_user_module(name: object) -> bool:
    module = sys.modules.get(name) if isinstance(name, str) else None
    return name == "__main__" or (type(module) is ModuleType and vars(module).get("__file__") in sources)
