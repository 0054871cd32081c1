"""Keeps sites out of torch.compile's way. Private API, seen in PyTorch 2.13 and 2.14."""

from types import CodeType
from typing import Any

from .. import imports
from .sites import Site, Trigger

_WITHOUT_IT = "torch.compile may compile other graphs than it would without Memstep"


def never_compile(code: CodeType) -> None:
    """Dynamo tries to compile every frame that starts inside a compiled call; this spares one and its callees."""

    def skip(eval_frame: Any) -> None:
        if hasattr(eval_frame, "FrameExecStrategy"):
            never = eval_frame.FrameAction.SKIP
            eval_frame.set_code_exec_strategy(code, eval_frame.FrameExecStrategy(never, never))
        else:
            eval_frame.skip_code(code)

    imports.when_defined("torch._dynamo.eval_frame", "skip_code", skip, _WITHOUT_IT)


def hide_sites_from_dynamo() -> None:
    # As a constant, a site is folded away while tracing: no guard, no graph break, and no cost in the compiled code.
    imports.when_defined(
        "torch._dynamo.utils", "common_constant_types", lambda utils: utils.common_constant_types.add(Site), _WITHOUT_IT
    )
    never_compile(Trigger.__get__.__code__)
