"""What repeats in a program: finds its training loop, whoever owns it."""
