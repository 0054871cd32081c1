"""What training itself keeps for each parameter. It grows as layers are unfrozen or first used, and no further."""

import sys
from collections.abc import Container
from typing import Any

from ...heap.kinds import Step
from ...runtime.objects import attributes
from ...runtime.records import Record
from . import tensors


def _bound(reason: str) -> Record:
    return {"entries": None, "bytes": None, "reason": reason}


def _are_old(parameters: list[Any], new_blocks: Container[int]) -> bool:
    return all(tensors.is_tensor(p) and not any(map(new_blocks.__contains__, tensors.addresses(p))) for p in parameters)


def training_bound(steps: list[Step], grower: int, new_blocks: Container[int]) -> Record | None:
    """`steps` lead to a block, by way of the object that grows."""
    if len(steps) > 1 and steps[-1].label == ".grad" and _are_old([steps[-2].value], new_blocks):
        return _bound("one gradient for each parameter")
    optimizer_type = getattr(sys.modules.get("torch.optim"), "Optimizer", ())
    optimizer = next((step.value for step in steps[:grower] if issubclass(type(step.value), optimizer_type)), None)
    own = attributes(optimizer)
    state = own.get("state")
    if not isinstance(state, dict) or not any(step.value is state for step in steps):
        return None
    if history := own.get("defaults", {}).get("history_size"):
        return _bound(f"a history of {history} steps")
    is_flat = steps[grower].value is state and len(steps) - grower <= 3 and tensors.is_tensor(steps[-1].value)
    return _bound("one state for each parameter") if is_flat and _are_old(list(state), new_blocks) else None
