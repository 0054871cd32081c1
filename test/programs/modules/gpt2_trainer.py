"""GPT-2 under the Trainer. It prints what PyTorch's own allocator says of a steady step."""

import json
import sys
import tempfile

import torch
from transformers import GPT2Config, GPT2LMHeadModel, Trainer, TrainingArguments

figures = {}


class MeasuringTrainer(Trainer):
    def compute_loss(self, *arguments, **options):
        before = torch.cuda.memory_allocated()
        loss = super().compute_loss(*arguments, **options)
        figures["forward"] = torch.cuda.memory_allocated() - before
        return loss


model = GPT2LMHeadModel(GPT2Config(n_layer=4, n_embd=128, n_head=4, n_positions=128, vocab_size=1024, use_cache=False))
model.to("cuda" if torch.cuda.is_available() else "cpu")
figures["model"] = torch.cuda.memory_allocated()
words = torch.zeros(128, dtype=torch.long)
with tempfile.TemporaryDirectory() as folder:
    options = TrainingArguments(
        folder,
        max_steps=5,
        per_device_train_batch_size=4,
        gradient_checkpointing="checkpoint" in sys.argv,
        save_strategy="no",
        report_to=[],
        disable_tqdm=True,
    )
    MeasuringTrainer(model, options, train_dataset=[{"input_ids": words, "labels": words}] * 20).train()
print(json.dumps(figures | {"peak": torch.cuda.max_memory_allocated()}))
