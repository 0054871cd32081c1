"""Instruments the script of `python script.py`, which the interpreter would otherwise compile in C.

Python first offers the script's path to `sys.path_hooks`, in case it is an archive. If a hook accepts, it calls
`runpy._run_module_as_main`. The probe accepts, and runs the script from there as Python would have.
"""

import os
import runpy
import sys
from importlib.machinery import SourceFileLoader
from types import CodeType
from typing import Any

from .loading import Loader


def _prepare_main(script: str) -> dict[str, Any]:
    """Undoes what Python set up for an archive, and sets up what it does for a script."""
    sys.path_importer_cache.pop(script, None)
    if getattr(sys.flags, "safe_path", False):
        del sys.path[0]
    else:
        sys.path[0] = os.path.dirname(os.path.realpath(script))
    main = vars(sys.modules["__main__"])
    main.update(__file__=script, __cached__=None, __loader__=SourceFileLoader("__main__", script))
    return main


def _run_instead_of_archive(code: CodeType) -> None:
    runner: Any = runpy
    plain_run = runner._run_module_as_main

    def run(*_: object) -> None:
        runner._run_module_as_main = plain_run
        try:
            exec(code, _prepare_main(code.co_filename))
        except BaseException as error:
            # A bare `raise` adds no entry, so the traceback starts in the user's script.
            error.__traceback__ = error.__traceback__ and error.__traceback__.tb_next
            raise

    runner._run_module_as_main = run


def claim_main_script(loader: Loader) -> None:
    if not sys.argv or not os.path.isfile(sys.argv[0]):
        return
    script = os.path.abspath(sys.argv[0])

    def hook(path: str) -> Any:
        if os.path.abspath(path) == script:
            sys.path_hooks.remove(hook)
            code = loader.instrumented(path)
            if code is not None:
                _run_instead_of_archive(code)
                return hook
        raise ImportError

    # Last, so that a real archive is taken by zipimport.
    sys.path_hooks.append(hook)
