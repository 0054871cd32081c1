import torch

if torch.cuda.is_available():
    torch.ones(2**22, device="cuda").clone()
    print(torch.cuda.max_memory_allocated())
    torch.cuda.reset_peak_memory_stats()
    kept = torch.ones(2**20, device="cuda").clone()
    torch.ones(2**10, device="cuda").clone()
    print(torch.cuda.max_memory_allocated(), torch.cuda.memory_stats()["allocation.all.allocated"])
    torch.cuda.memory._record_memory_history()
    torch.ones(2**10, device="cuda").clone()
    torch.ones(2**11, device="cuda").clone()
    print([(event["action"], event["size"]) for event in torch.cuda.memory._snapshot()["device_traces"][0]])
else:
    with torch.profiler.profile(profile_memory=True) as profile:
        kept = torch.ones(2**20).clone()
        torch.ones(2**10).clone()
    print([event.cpu_memory_usage for event in profile.events()])
print("done")
