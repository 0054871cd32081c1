# A job that takes its pre-emption signal between steps. Any thread that has not blocked it would get it, and die.
import os
import signal

signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGUSR1})
for step in range(10):
    if step == 5:
        os.kill(os.getpid(), signal.SIGUSR1)
    if signal.SIGUSR1 in signal.sigpending():
        print("pre-empted in step", step, "by", signal.Signals(signal.sigwait({signal.SIGUSR1})).name)
