import subprocess

import torch

# It stands for TensorBoard, a simulator, or nvidia-smi -l.
helper = subprocess.Popen(["sleep", "100"], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
w = torch.zeros(64, requires_grad=True)
print("training", flush=True)
for step in range(10**6):
    (w - 1).pow(2).sum().backward()
helper.terminate()
