"""Keeps the probe out of torch.compile's way."""

from types import CodeType
from typing import Any

from ...runtime import imports
from ...runtime.guard import entry_points, new_entry_point

_WITHOUT_IT = "torch.compile may compile other graphs than it would without Memstep"


def hide_from_dynamo(constant_types: list[type]) -> None:
    def skip_entry_points(eval_frame: Any) -> None:
        """Dynamo tries to compile every frame that starts inside a compiled call. This spares one and its callees."""

        def skip(code: CodeType) -> None:
            if hasattr(eval_frame, "FrameExecStrategy"):
                never = eval_frame.FrameAction.SKIP
                eval_frame.set_code_exec_strategy(code, eval_frame.FrameExecStrategy(never, never))
            else:
                eval_frame.skip_code(code)

        new_entry_point.append(skip)
        for code in tuple(entry_points):
            skip(code)

    def fold_away(utils: Any) -> None:
        """As a constant, a tripwire leaves no guard, no graph break, and no cost in the compiled code."""
        utils.common_constant_types.update(constant_types)

    imports.when_defined("torch._dynamo.eval_frame", "skip_code", skip_entry_points, _WITHOUT_IT)
    if constant_types:
        imports.when_defined("torch._dynamo.utils", "common_constant_types", fold_away, _WITHOUT_IT)
