"""A neural SDE under Lightning. With --adaptive, the solver takes more steps as the drift gets stiffer."""

import argparse
import gc

import lightning
import torch
import torchsde
from torch import nn

parser = argparse.ArgumentParser()
parser.add_argument("--adaptive", action="store_true")
parser.add_argument("--collect", action="store_true", help="collect garbage after each step")
args = parser.parse_args()


class NeuralSde(lightning.LightningModule):
    noise_type, sde_type = "diagonal", "ito"

    def __init__(self):
        super().__init__()
        self.drift = nn.Linear(16, 16)

    def f(self, t, y):
        stiffness = 1 + self.global_step if args.adaptive else 1
        return self.drift(y).tanh() - stiffness * y

    def g(self, t, y):
        return torch.full_like(y, 0.1)

    def training_step(self, batch, batch_idx):
        times = torch.tensor([0.0, 1.0], device=self.device)
        path = torchsde.sdeint(self, batch, times, dt=0.125, adaptive=args.adaptive, rtol=1e-2, atol=1e-2)
        return (path[-1] - 1).square().mean()

    def on_train_batch_end(self, *_):
        if args.collect:
            gc.collect()

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), lr=0.01)


lightning.seed_everything(0)
batches = torch.utils.data.DataLoader(torch.randn(24 * 32, 16), batch_size=32)
trainer = lightning.Trainer(
    max_epochs=1, devices=1, logger=False, enable_checkpointing=False, enable_progress_bar=False
)
trainer.fit(NeuralSde(), batches)
