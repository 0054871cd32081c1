"""One look at the heap, which says what each live block of each device is."""

import sys
from collections import Counter
from collections.abc import Container
from contextlib import suppress
from dataclasses import dataclass
from types import FrameType

from ..holders import tensors
from ..holders.heap import Heap, looking
from ..lines.places import place_record
from ..memory.ledger import BEFORE_WATCHING, Block, Ledger, Origin
from ..records import Record
from .parts import Layout, layout_of, rounding_from_counters, workspaces_among
from .roles import Roles, Use

# Searching every library takes about a second, which less than this is not worth.
_SHARE_WORTH_A_WIDER_SEARCH = 0.005
_LEAST_PINNED_BYTES = 1024


class _Everything(Container[int]):
    def __contains__(self, address: object) -> bool:
        return True


@dataclass
class DeviceSurvey:
    ledger: Ledger
    allocated: int
    layout: Layout
    blocks: dict[int, Block]
    """Without the workspaces."""
    uses: dict[int, Use]
    parts: dict[str, int]
    """As far as the allocator's reserve."""

    def role_of(self, address: int) -> str:
        return self.uses[address].role if address in self.uses else "other"

    def bytes_by_role(self) -> Counter[str]:
        totals: Counter[str] = Counter()
        for address in self.blocks.keys() & self.uses.keys():
            totals[self.uses[address].role] += self.layout.requested[address]
        return totals

    def describe(self, address: int) -> Record:
        """A `LiveTensor`, less its id."""
        record = unnamed_record(self.layout.requested[address], self.blocks[address].origin)
        use = self.uses.get(address)
        if use:
            record.update(name=use.name, role=use.role, module=use.module)
        if use and use.tensor is not None:
            shape = tensors.read(use.tensor, "shape")
            record["shape"] = None if shape is None else list(shape)
            record["dtype"] = str(tensors.read(use.tensor, "dtype")).removeprefix("torch.")
            viewed = sum(map(tensors.visible_bytes, use.aliases or [use.tensor]))
            if record["bytes"] - viewed >= max(viewed, _LEAST_PINNED_BYTES):
                record["viewedBytes"] = viewed
        return record

    def missing(self) -> list[str]:
        if self.ledger.lists_blocks:
            return []
        why = (
            "The program records the allocator's history itself, and listing the blocks would add to that"
            if self.ledger.holds_off
            else "This allocator does not list its blocks"
        )
        return [f"{why}. Only tensors that Python leads to are shown, and allocating lines and workspaces are unknown."]


def unnamed_record(size: int, origin: Origin) -> Record:
    nothing = {"name": None, "role": "other", "module": None, "shape": None, "dtype": None}
    return {**nothing, "bytes": size, "allocatedAt": place_record(origin.place)}


def _blocks_of_tensors(device: str, uses: dict[int, Use]) -> dict[int, Block]:
    blocks = {}
    for address, use in uses.items():
        if use.tensor is not None and str(tensors.read(use.tensor, "device")) == device:
            with suppress(RuntimeError, AttributeError):  # A sparse tensor has no one storage, nor has any before 2.0.
                size = tensors.tensor_base().untyped_storage(use.tensor).nbytes()
                blocks[address] = Block(size, Origin(None, BEFORE_WATCHING))
    return blocks


def _survey_device(ledger: Ledger, layout: Layout, uses: dict[int, Use]) -> DeviceSurvey:
    workspaces = workspaces_among(layout, uses)
    if ledger.lists_blocks:
        blocks = {address: block for address, block in ledger.blocks.items() if address not in workspaces}
        parts = {"rounding": sum(block.size - layout.requested[address] for address, block in ledger.blocks.items())}
        parts["workspaces"] = sum(layout.requested[address] for address in workspaces)
    else:
        blocks, parts = _blocks_of_tensors(ledger.allocator.name, uses), rounding_from_counters(ledger.allocator)
        layout.requested = {address: block.size for address, block in blocks.items()}
    parts["tensors"] = sum(layout.requested[address] for address in blocks if address in uses)
    # An allocator with no counter has what was found.
    allocated = ledger.allocator.allocated() or sum(parts.values())
    parts["unexplained"] = allocated - sum(parts.values())
    return DeviceSurvey(ledger, allocated, layout, blocks, uses, parts | layout.free)


def _lacks_much(heap: Heap, layout: Layout) -> bool:
    unreached = layout.requested.keys() - heap.owners.keys() - workspaces_among(layout, heap.owners)
    lacking = sum(layout.requested[address] for address in unreached)
    return lacking > _SHARE_WORTH_A_WIDER_SEARCH * sum(layout.requested.values())


@dataclass
class Survey:
    heap: Heap
    roles: Roles
    devices: list[DeviceSurvey]


def can_survey() -> bool:
    """A stop may come before PyTorch is imported, or in the middle of that."""
    return hasattr(sys.modules.get("torch"), "optim")


def survey(ledgers: list[Ledger], frames: list[FrameType], containers_first: bool = False) -> Survey:
    """Takes up-to-date ledgers, and frames innermost first. Use it within `looking`, and drop it: it holds the heap."""
    layouts = [layout_of(ledger) for ledger in ledgers]
    listed = {address for layout in layouts for address in layout.requested}
    wanted = listed if all(ledger.lists_blocks for ledger in ledgers) else _Everything()
    # Outermost first, so that a model is `model`, and not the `self` of its own `forward`.
    heap = Heap(wanted, frames[::-1])
    heap.search_user_variables(containers_first)
    heap.search_library_frames()
    if any(_lacks_much(heap, layout) for layout in layouts):
        heap.search_libraries()
    roles = Roles(heap)
    return Survey(heap, roles, [_survey_device(*pair, roles.uses) for pair in zip(ledgers, layouts, strict=True)])


def cpu_storages(frames: list[FrameType]) -> dict[int, int]:
    """The size of each storage that PyTorch's own CPU allocator has made and a variable leads to, by address."""
    with looking():
        heap = Heap(_Everything(), frames)
        heap.search_user_variables()
        heap.search_libraries()
        cuda_started = sys.modules["torch"].cuda.is_initialized()
        sizes = {}
        for tensor in (*heap.tensors, *(saved for saved, _, _ in heap.saved)):
            with suppress(RuntimeError, AttributeError):
                storage = tensors.tensor_base().untyped_storage(tensor)
                is_foreign = not tensors.read(tensor, "is_cpu") or not storage.resizable() or storage.is_shared()
                if (
                    not is_foreign
                    and storage.nbytes()
                    and not (cuda_started and tensors.tensor_base().is_pinned(tensor))
                ):
                    sizes.update(dict.fromkeys(tensors.addresses(tensor), storage.nbytes()))
        return sizes
