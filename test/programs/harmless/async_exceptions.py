# A watchdog thread that raises in the training thread, as stopit and func_timeout do, and Ctrl+C.
import _thread
import ctypes
import threading
import time

import torch


class Cancelled(Exception):
    pass


def cancel():
    main = ctypes.c_ulong(threading.main_thread().ident)
    ctypes.pythonapi.PyThreadState_SetAsyncExc(main, ctypes.py_object(Cancelled))


def train(timer):
    weight = torch.zeros(64, requires_grad=True)
    timer.start()
    timer_is_done = None
    while timer_is_done is None or time.monotonic() < timer_is_done + 0.5:
        (weight - 1).pow(2).sum().backward()
        if timer_is_done is None and timer.finished.is_set():
            timer_is_done = time.monotonic()


for interrupt, expected in ((cancel, Cancelled), (_thread.interrupt_main, KeyboardInterrupt)):
    caught = 0
    for trial in range(15):
        timer = threading.Timer(0.03, interrupt)
        try:
            train(timer)
        except expected:
            caught += 1
    print(expected.__name__, "caught", caught, "of 15")
