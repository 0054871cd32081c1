# A search for the batch size that fits.
import live_bytes
import torch

kept = torch.ones(1024, device="cuda")
for size in (2**42, 2**41, 2**20):
    try:
        batch = torch.empty(size, device="cuda")
        print(size, "fits")
    except torch.OutOfMemoryError:
        print(size, "does not fit")
    live_bytes.show(f"after {size}")
