"""Makes the debugger agree with the options about the files in which it stops."""

from collections.abc import Callable
from typing import Any

from ...runtime import hooks, imports
from ...runtime.usercode import UserCode


def step_as_asked(user_code: UserCode) -> None:
    """pydevd's own `rules` take globs, which a path may look like, and do not cover the frames of an exception."""

    def in_project_roots(plain: Callable[[object, str], bool], filtering: object, file: str) -> bool:
        is_stepped = user_code.is_stepped(file)
        return plain(filtering, file) if is_stepped is None else is_stepped

    def hook(module: Any) -> None:
        hooks.DEBUGGER_SCOPE.wrap(module.FilesFiltering, "in_project_roots", in_project_roots)

    imports.when_defined("_pydevd_bundle.pydevd_filtering", "FilesFiltering", hook)
