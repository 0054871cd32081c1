import torch

device = "cuda" if torch.cuda.is_available() else "cpu"


def double(tensor):
    scratch = tensor * 2
    return scratch + tensor


x = torch.ones(1024, 1024, device=device)
view = x[::2]
x.add_(1)
odd = torch.ones(3, 7, device=device)
doubled = double(x)
del x
del view
unsplit = torch.empty(19 * 2**20 + 300_000, dtype=torch.uint8, device=device).clone()
del unsplit
smaller = torch.empty(19 * 2**20 + 100, dtype=torch.uint8, device=device)[:9].clone()
model = torch.nn.Sequential(torch.nn.Linear(1024, 300), torch.nn.ReLU(), torch.nn.Linear(300, 7)).to(device)
optimizer = torch.optim.Adam(model.parameters())
loss = model(doubled).square().mean()
loss.backward()
optimizer.step()
optimizer.zero_grad()
last_device = f"cuda:{torch.cuda.device_count() - 1}" if device == "cuda" else device
elsewhere = torch.ones(1000, device=last_device)
del doubled, elsewhere
