"""Which of a program's processes this one is."""

import os
import sys
from itertools import takewhile
from types import FrameType
from typing import Any

from ..frames import module_name, stack

worker_index: int | None = None
"""For a process that multiprocessing started: its place among its parent's."""


def own_stack(frame: FrameType) -> list[FrameType]:
    """From `frame` outwards, without the frames that a forked worker has from its parent, and never returns to."""
    if worker_index is None:
        return list(stack(frame))
    return list(takewhile(lambda each: module_name(each) != "multiprocessing.process", stack(frame)))


def _process_group() -> Any:
    """PyTorch's default group, once the program has made it. Private API, seen in PyTorch 2.13 and 2.14."""
    world = getattr(sys.modules.get("torch.distributed.distributed_c10d"), "_world", None)
    return world and world.default_pg


def is_in_group() -> bool:
    group = _process_group()
    return group is not None and group.size() > 1


def launcher_rank() -> int | None:
    value = os.environ.get("RANK", "")
    return int(value) if value.isascii() and value.isdigit() else None


def current_rank() -> int | None:
    """None for a process that runs alone."""
    if is_in_group():
        return int(_process_group().rank())
    given = launcher_rank()
    return worker_index if given is None else given
