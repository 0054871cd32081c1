import subprocess
import sys

import torch


class Squares(torch.utils.data.Dataset):
    def __len__(self):
        return 4

    def __getitem__(self, index):
        return torch.tensor(index * index)


if __name__ == "__main__":
    for method in ("fork", "spawn"):
        loader = torch.utils.data.DataLoader(Squares(), num_workers=1, multiprocessing_context=method)
        print(method, sum(int(batch) for batch in loader))
    subprocess.run([sys.executable, "-c", "print('child')"], check=True)
