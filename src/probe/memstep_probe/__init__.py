"""The part of Memstep that runs inside the measured program. It uses only the standard library."""
