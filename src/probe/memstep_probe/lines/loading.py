"""Adds tripwires to followed code as Python 3.10 and 3.11 load it, after any bytecode cache has been written."""

import os
import runpy
import sys
from collections import defaultdict
from contextlib import suppress
from functools import partial
from importlib.machinery import SourceFileLoader
from types import CodeType
from typing import Any

from ..runtime import hooks, imports
from ..runtime.garbage import no_automatic_collection
from ..runtime.guard import guarded
from ..runtime.usercode import UserCode
from .choosing import choose
from .plain_code import show_plain_code
from .rewriting import Trigger, Tripwire, with_choice


class Loader:
    def __init__(self, user_code: UserCode) -> None:
        self._user_code = user_code

    def followed(self, code: CodeType) -> CodeType:
        found = [code]

        def rewrite() -> None:
            choice = choose(self._user_code, code)
            if choice.code:
                with no_automatic_collection():
                    found.append(with_choice(code, choice))

        guarded(f"The lines of {code.co_filename} are not followed", rewrite)()
        return found[-1]

    def attach(self) -> None:
        plain_get_code = SourceFileLoader.get_code

        def get_code(loader: SourceFileLoader, fullname: str) -> CodeType | None:
            code = plain_get_code(loader, fullname)
            return code and self.followed(code)

        def replace_compile(runner: Any) -> None:
            hooks.LOADING.replace(runner, "compile", lambda *arguments: self.followed(compile(*arguments)))

        # Tracebacks and warnings pass over frames with this file name, as they do over the method that it replaces.
        get_code.__code__ = get_code.__code__.replace(co_filename=plain_get_code.__code__.co_filename)
        hooks.LOADING.replace(SourceFileLoader, "get_code", get_code)
        for runner in ("runpy", "_pydevd_bundle.pydevd_runpy"):
            imports.when_defined(runner, "run_path", replace_compile)
        hooks.LOADING.replace(Tripwire, "hex", Trigger())
        show_plain_code()

    def claim_main_script(self) -> None:
        """Python compiles the script of `python script.py` in C, but first offers its path to `sys.path_hooks`.

        If a hook takes it for an archive, Python calls `runpy._run_module_as_main`, which here runs the script.
        """
        if not sys.argv or not os.path.isfile(sys.argv[0]):
            return
        script = os.path.abspath(sys.argv[0])

        def hook(path: str) -> Any:
            if os.path.abspath(path) == script:
                sys.path_hooks.remove(hook)
                # Python reports any error in the file, in its usual words.
                with suppress(OSError, SyntaxError, ValueError), open(path, "rb") as file:
                    _run_instead_of_archive(self.followed(compile(file.read(), path, "exec", dont_inherit=True)))
                    return hook
            raise ImportError

        hooks.MAIN_SCRIPT.add(sys.path_hooks, hook)  # Last, so that a real archive is taken by zipimport.


def _run_instead_of_archive(code: CodeType) -> None:
    runner: Any = runpy
    plain_run, script, main = runner._run_module_as_main, code.co_filename, vars(sys.modules["__main__"])

    def prepare() -> None:
        """Undoes what Python set up for an archive, and sets up what it does for a script."""
        runner._run_module_as_main = plain_run
        sys.path_importer_cache.pop(script, None)
        if getattr(sys.flags, "safe_path", False):
            del sys.path[0]
        else:
            sys.path[0] = os.path.dirname(os.path.realpath(script))
        main.update(__file__=script, __cached__=None, __loader__=SourceFileLoader("__main__", script))

    # Two calls in a row from C, so that the script's frame is the outermost, as in a plain run.
    steps: Any = defaultdict(prepare), defaultdict(partial(exec, code, main))
    runner._run_module_as_main = partial("{0[first]}{1[second]}".format, *steps)
