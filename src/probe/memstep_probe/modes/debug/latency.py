"""Removes the waits that pydevd adds to a step."""

import socket
from contextlib import suppress
from typing import Any

from ...runtime import hooks


def send_at_once(py_db: Any) -> None:
    """Without this, Linux holds back each of pydevd's answers for about 44 ms."""
    with suppress(AttributeError, OSError):
        py_db.writer.sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)


def _stay_set_while_queued(event: Any, queue: Any) -> None:
    plain_clear = event.clear

    def clear() -> None:
        plain_clear()
        if not queue.empty():
            event.set()

    if "clear" not in vars(event):
        hooks.DEBUGGER_SPEED.replace(event, "clear", clear)


def lose_no_wake_up(py_db: Any, thread_id: str) -> None:
    """pydevd clears an event after it has read the queue, so a request that arrives in between waits 200 ms."""
    _stay_set_while_queued(py_db._py_db_command_thread_event, py_db.get_internal_queue_and_event("*")[0])
    queue, event = py_db.get_internal_queue_and_event(thread_id)
    _stay_set_while_queued(event, queue)
