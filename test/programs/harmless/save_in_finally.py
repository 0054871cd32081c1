import torch

w = torch.zeros(64, requires_grad=True)
steps = 0
print("training", flush=True)
try:
    for epoch in range(40_000):
        for i in range(25):
            (w - 1).pow(2).sum().backward()
            steps += 1
finally:
    torch.save({"w": w, "steps": steps}, "model.pt")
    print("wrote model.pt")
