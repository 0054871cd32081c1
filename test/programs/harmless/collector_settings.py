# A job that takes the collector into its own hands, as large training runs do.
import gc
import weakref

import torch


class Node:
    pass


collections = []
gc.collect()
gc.freeze()
gc.disable()
gc.set_threshold(5000, 20, 20)
gc.callbacks.append(lambda phase, info: collections.append((phase, info["generation"])))
weight = torch.zeros(8, requires_grad=True)
cycles = []
for step in range(30):
    node = Node()
    node.itself, node.loss = node, (weight * 2).sum()
    node.loss.backward()
    cycles.append(weakref.ref(node))
    if step % 10 == 9:
        print("uncollected:", sum(cycle() is not None for cycle in cycles))
        gc.collect()
print(collections, gc.isenabled(), gc.get_threshold(), gc.get_debug(), "frozen:", gc.get_freeze_count() > 10_000)
gc.callbacks.pop()
gc.unfreeze()
print("frozen:", gc.get_freeze_count())
