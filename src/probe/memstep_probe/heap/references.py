"""Every way from a variable to one storage."""

import gc
from types import FrameType

from ..runtime.garbage import referrers_of
from .kinds import family_of
from .names import steps_of, text_of
from .search import Heap, looking

_MAX_HOLDERS = 50


def holders_of(address: int, frames: list[FrameType]) -> list[str]:
    with looking():
        heap = Heap({address}, frames[::-1])
        heap.search_user_variables()
        heap.search_libraries()
        aliases = [each for each in heap.arrays if address in family_of(each).addresses(each)][:_MAX_HOLDERS]
        alias_ids = set(map(id, aliases))
        paths = [[root, root.value] for root in heap.roots if id(root.value) in alias_ids]
        paths += [heap.path_to(owner) for owner in (*aliases, *heap.owners.values())]
        for holder in referrers_of(*aliases)[: 2 * _MAX_HOLDERS] if aliases else ():
            if heap.parents.get(id(holder)) is not None:
                held = (each for each in gc.get_referents(holder) if id(each) in alias_ids)
                paths += [[*heap.path_to(holder), each] for each in held]
        graphs = {id(graph): graph for tensor, _, graph in heap.saved if address in family_of(tensor).addresses(tensor)}
        paths += map(heap.path_to, graphs.values())
        return list(dict.fromkeys(text_of(steps_of(path)) for path in paths[: 4 * _MAX_HOLDERS]))[:_MAX_HOLDERS]
