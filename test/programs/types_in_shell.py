"""Types into an interactive bash on a terminal, and prints the screen. Arguments: text to type, text to await, ..."""

import os
import pty
import signal
import sys

pid, terminal = pty.fork()
if pid == 0:
    os.execvpe("bash", ["bash", "--norc", "--noediting", "+o", "history", "-i"], {**os.environ, "PS1": "$ "})
signal.alarm(120)  # The terminal then closes, which ends its jobs.
for typed, awaited in zip(sys.argv[1::2], sys.argv[2::2]):
    os.write(terminal, typed.encode())
    screen = b""
    while awaited.encode() not in screen:
        more = os.read(terminal, 4096)
        screen += more
        os.write(1, more.replace(b"\r", b""))
os.close(terminal)
os.waitpid(pid, 0)
