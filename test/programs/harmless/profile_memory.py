import live_bytes
import torch

weight = torch.zeros(256, requires_grad=True)
before = torch.ones(1024)
with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU], profile_memory=True) as profile:
    for step in range(10):
        with torch.profiler.record_function("step"):
            hidden = weight * 2
            hidden.sum().backward()
            del hidden
for event in sorted(profile.key_averages(), key=lambda event: event.key):
    print(event.key, event.count, event.cpu_memory_usage)
live_bytes.show("at the end")
