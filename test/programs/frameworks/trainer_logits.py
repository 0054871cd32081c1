import tempfile

import torch
from transformers import GPT2Config, GPT2LMHeadModel, Trainer, TrainingArguments

config = GPT2Config(vocab_size=64, n_positions=16, n_embd=16, n_layer=1, n_head=2, bos_token_id=0, eos_token_id=0)
rows = [{"input_ids": tokens, "labels": tokens} for tokens in torch.randint(64, (160, 8))]


class Inspecting(Trainer):
    seen = []

    def compute_loss(self, model, inputs, **options):
        outputs = model(**inputs)
        self.seen.append(outputs.logits.detach())
        return outputs.loss


with tempfile.TemporaryDirectory() as folder:
    quiet = dict(report_to=[], save_strategy="no", disable_tqdm=True, dataloader_pin_memory=False)
    arguments = TrainingArguments(folder, per_device_train_batch_size=4, num_train_epochs=1, **quiet)
    Inspecting(GPT2LMHeadModel(config), arguments, train_dataset=rows).train()
