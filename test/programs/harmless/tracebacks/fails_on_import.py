steps = 0
rate = 1 / steps
