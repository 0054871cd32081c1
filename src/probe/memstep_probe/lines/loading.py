"""Has Python compile the user's files with sites, however they are loaded. No bytecode cache is touched."""

import os
from importlib.machinery import SourceFileLoader
from importlib.util import decode_source
from types import CodeType
from typing import Any

from .. import imports, records
from ..usercode import UserCode
from .instrument import compile_with_sites

sources: dict[str, str] = {}
"""The text of each user file that has been loaded, by the name that its code objects carry."""

_absolute_paths: dict[str, str] = {}


def absolute(file: str) -> str:
    """The file's path as it was at load time, before any change of directory."""
    return _absolute_paths.get(file, file)


class Loader:
    def __init__(self, user_code: UserCode) -> None:
        self.user_code = user_code

    def instrumented(self, file: str) -> CodeType | None:
        """None leaves the file to Python, which then reports any error in it in its usual words."""
        if file not in self.user_code:
            return None
        try:
            with open(file, "rb") as stream:
                text = decode_source(stream.read())
            code = compile_with_sites(text, file)
        except (OSError, SyntaxError, ValueError):
            return None
        except Exception as error:
            records.report_failure(f"The lines of {file} are not followed", error)
            return None
        sources[file] = text
        _absolute_paths[file] = os.path.abspath(file)
        records.write("source", file=absolute(file), text=text)
        return code

    def install(self) -> None:
        plain_get_code = SourceFileLoader.get_code

        def get_code(loader: SourceFileLoader, name: str) -> CodeType | None:
            # A subclass compiles in its own way (type checkers, test runners), which is not ours to replace.
            code = self.instrumented(loader.path) if type(loader) is SourceFileLoader else None
            return code or plain_get_code(loader, name)

        # Tracebacks and warnings pass over frames with this file name, as they do over the method that it replaces.
        get_code.__code__ = get_code.__code__.replace(co_filename=plain_get_code.__code__.co_filename)
        SourceFileLoader.get_code = get_code  # type: ignore[method-assign, assignment]
        for runner in ("runpy", "_pydevd_bundle.pydevd_runpy"):
            imports.when_defined(runner, "run_path", self._replace_compile)

    def _replace_compile(self, runner: Any) -> None:
        runner.compile = lambda source, file, mode: self.instrumented(file) or compile(source, file, mode)
