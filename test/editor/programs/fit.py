import torch

MIB = 1 << 18  # float32 elements

model = torch.nn.Sequential(torch.nn.Linear(512, 512), torch.nn.ReLU(), torch.nn.Linear(512, 512))
optimizer = torch.optim.Adam(model.parameters())
kept = {"<b>old</b>": []}
for step in range(20):
    batch = torch.ones(1024, 512)
    loss = model(batch).square().mean()
    loss.backward()
    optimizer.step()
    block = torch.ones(8 * MIB) * 2
    kept["<b>old</b>"].append(block)
    del batch
too_much = torch.empty(2**50, dtype=torch.uint8)
