"""Starts the events of followed code, in the best way that this Python has."""

from collections.abc import Callable
from types import FrameType
from typing import Any

from ..runtime import hooks, imports
from ..runtime.frames import is_probe, stack
from ..runtime.guard import doors
from ..runtime.usercode import UserCode
from . import monitoring


def _keep_pdb_out(bdb: Any) -> None:
    def dispatch_call(plain: Callable[..., Any], debugger: object, frame: FrameType, argument: object) -> Any:
        is_own = is_probe(frame) or any(each.f_code in doors for each in stack(frame))
        return None if is_own else plain(debugger, frame, argument)

    hooks.PDB.wrap(bdb.Bdb, "dispatch_call", dispatch_call)


def follow_lines(user_code: UserCode, runs_main_script: bool) -> list[type]:
    """Returns the types of the constants that this adds to code."""
    imports.when_defined("bdb", "Bdb", _keep_pdb_out)
    if monitoring.IS_AVAILABLE:
        monitoring.follow_by_monitoring(user_code)
        return []
    from .loading import Loader
    from .rewriting import Tripwire

    loader = Loader(user_code)
    loader.attach()
    if runs_main_script:
        loader.claim_main_script()
    return [Tripwire]
