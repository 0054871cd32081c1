"""What each `nn.Module` holds and saves, and what fills a device at the peak of a step."""
