import collections

import torch
from torch import nn

device = "cuda" if torch.cuda.is_available() else "cpu"
model = nn.Linear(16, 16).to(device)
config = {"window": 300}


class Recent(collections.OrderedDict):
    LIMIT = 256

    def put(self, key, value):
        self[key] = value
        while len(self) > self.LIMIT:
            self.popitem(last=False)


recent, window, lagging, pending, places, pool, count = Recent(), [], {}, [], [None] * 200, [], 0
position, every_tenth = 0, {}
for step in range(60):
    output = model(torch.randn(8, 16, device=device))
    output.square().mean().backward()
    output = output.detach()
    recent.put(step, output + 1)
    window.append(output + 2)
    if len(window) > config["window"]:
        del window[0]
    lagging[step] = output + 3
    lagging.pop(step - 250, None)
    pending.append(output + 4)
    if step % 500 == 499:
        pending.clear()
    places[position] = output + 5
    position = (position + 1) % len(places)
    if count < 400:
        count += 1
        pool.append(output + 6)
    if step % 10 == 0:
        every_tenth[step] = output + 7
