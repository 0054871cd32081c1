"""GPT-2 with PEFT's low-rank adapters. It prints the bytes of each module's parameters, as PyTorch counts them."""

import json

import torch
from peft import LoraConfig, get_peft_model
from transformers import GPT2Config, GPT2LMHeadModel

config = GPT2Config(n_layer=2, n_embd=64, n_head=2, vocab_size=128, tie_word_embeddings=False, use_cache=False)
model = get_peft_model(GPT2LMHeadModel(config), LoraConfig(r=4, target_modules=["c_attn"], fan_in_fan_out=True))
optimizer = torch.optim.AdamW(each for each in model.parameters() if each.requires_grad)
words = torch.zeros(2, 32, dtype=torch.long)
for _ in range(5):
    model(words, labels=words).loss.backward()
    optimizer.step()
    optimizer.zero_grad()
print(json.dumps({name: sum(each.nbytes for each in part.parameters()) for name, part in model.named_modules()}))
