"""As timed_loop.py, for a GPT-2 of small_gpt.py's size under the Hugging Face Trainer: all its lines are a library's.

Usage: timed_trainer.py FOLDER STEPS
"""

import sys
import time
from pathlib import Path

import torch
from meeting import meet_on_one_core
from small_gpt import BATCH, CONTEXT, HEADS, VOCABULARY, WIDTH
from transformers import GPT2Config, GPT2LMHeadModel, Trainer, TrainingArguments

folder, steps = sys.argv[1], int(sys.argv[2])
torch.manual_seed(0)
config = GPT2Config(vocab_size=VOCABULARY, n_positions=CONTEXT, n_embd=WIDTH, n_layer=4, n_head=HEADS)
rows = [{"input_ids": tokens, "labels": tokens} for tokens in torch.randint(VOCABULARY, (100 * BATCH, CONTEXT))]
quiet = {"report_to": [], "save_strategy": "no", "disable_tqdm": True, "dataloader_pin_memory": False}
arguments = TrainingArguments(folder, per_device_train_batch_size=BATCH, max_steps=steps, **quiet)
trainer = Trainer(GPT2LMHeadModel(config), arguments, train_dataset=rows)
meet_on_one_core(Path(folder))
started = time.process_time()
result = trainer.train()
print(f"processor seconds: {time.process_time() - started:.4f}")
print(f"final loss: {result.training_loss:.8f}")
