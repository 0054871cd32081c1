"""All that the probe knows of particular libraries. Reading them allocates, starts and resets nothing."""
