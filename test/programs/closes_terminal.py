"""Runs a command on a terminal, closes that once the file `started` exists, and then makes the file `closed`."""

import os
import pty
import sys
import time
from pathlib import Path

pid, terminal = pty.fork()
if pid == 0:
    os.execvp(sys.argv[1], sys.argv[1:])
while not Path("started").exists():
    time.sleep(0.05)
os.close(terminal)
time.sleep(1)
Path("closed").touch()
os.waitpid(pid, 0)
