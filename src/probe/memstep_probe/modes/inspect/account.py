"""What filled a device when it ran out: the `largest` and `figures` of an `OutOfMemory`."""

import re
from collections import Counter, defaultdict
from types import FrameType

from ...heap.groups import group_by_holder
from ...heap.kinds import family_of
from ...heap.search import Heap, looking
from ...ledger.ledger import Block, Ledger
from ...runtime.records import Record
from ...runtime.usercode import Place, place_record
from .inventory import DeviceInventory, take_inventory

_LARGEST_LISTED = 20
# Every layer's weight makes one holder, unless a small model leaves room to list its layers.
_LEAST_LISTED = 10
_MOST_LISTED_APART = 64
_ROLES_OF_A_MODEL = {"parameters", "buffers", "gradients", "optimizerState"}
_INDEXES = re.compile(r"(?<=\.state)\[.*\](?=\[')|\[\d+\]")


def _groups(heap: Heap, device: DeviceInventory) -> dict[str | None, list[Block]]:
    """A model's tensors go by their own names, since the shortest path may be an odd one."""
    names = {each: device.uses[each].name for each in device.blocks if device.role_of(each) in _ROLES_OF_A_MODEL}
    others = group_by_holder(heap, {each: block.size for each, block in device.blocks.items() if each not in names})
    without_layers = {address: _INDEXES.sub("[*]", name) for address, name in names.items()}
    if len(others) + len(set(without_layers.values())) >= _LEAST_LISTED or len(names) > _MOST_LISTED_APART:
        names = without_layers
    groups: defaultdict[str | None, list[Block]] = defaultdict(
        list, {name: [device.blocks[each] for each in held] for name, held in others.items()}
    )
    for address, name in names.items():
        groups[name].append(device.blocks[address])
    return groups


def _origins(blocks: list[Block]) -> Record:
    """A graph or a container holds what many lines have made."""
    by_line: Counter[Place | None] = Counter()
    for block in blocks:
        by_line[block.origin.place] += block.size
    known = [(at, size) for place, size in by_line.most_common() if (at := place_record(place))][:_LARGEST_LISTED]
    return {"allocatedAt": known[0][0] if known else None, "lines": [at | {"bytes": size} for at, size in known]}


def _saved_float32_bytes(device: DeviceInventory) -> int:
    saved = (address for address in device.blocks if device.role_of(address) == "savedForBackward")
    return sum(
        device.layout.requested[address]
        for address in saved
        if family_of(array := device.uses[address].array).dtype(array) == "float32"
    )


def _growing_holder(groups: dict[str | None, list[Block]], grown_bytes: int) -> str | None:
    """The one holder that is large enough to have most of the growth, if there is just one that collects."""
    large = [name for name, blocks in groups.items() if name and 2 * sum(b.size for b in blocks) >= grown_bytes]
    collecting = [name for name in large if "[*]" in name or name.endswith(".grad_fn")]
    candidates = large if len(large) == 1 else collecting
    return candidates[0] if len(candidates) == 1 else None


def account(ledger: Ledger, frames: list[FrameType], growth: tuple[int, int] | None) -> tuple[list[Record], Record]:
    with looking():
        found = take_inventory([ledger], frames, containers_first=True)
        device = found.devices[0]
        groups = _groups(found.heap, device)
        outside, missing = ledger.source.outside_parts()
        roles = device.bytes_by_role()
        figures = {
            "parts": device.parts | outside,
            "roles": roles,
            "growth": growth
            and {"bytes": growth[0], "iterations": growth[1], "holder": _growing_holder(groups, growth[0])},
            "gradientsInEvaluation": roles["savedForBackward"] > 0 and found.roles.all_models_evaluate,
            "savedFloat32Bytes": _saved_float32_bytes(device),
            "missing": missing + device.missing(),
        }
    sized = sorted(((sum(b.size for b in blocks), name) for name, blocks in groups.items()), key=lambda each: -each[0])
    largest = [{"bytes": size, "holder": name, **_origins(groups[name])} for size, name in sized[:_LARGEST_LISTED]]
    return largest, figures
