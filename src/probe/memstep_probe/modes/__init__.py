"""What the probe is asked to do. No mode knows another: `start.py` joins them."""
