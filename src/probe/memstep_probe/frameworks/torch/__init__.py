"""PyTorch. Its private names were seen in 2.13 and 2.14, and each one's absence costs one notice."""
