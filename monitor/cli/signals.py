"""Ctrl-C and SIGTERM."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def on_signals(action: Callable[[str], object]) -> Iterator[None]:
    """Calls `action` with the signal's name, in a thread, as the main one may hold any lock."""

    def handle(number: int, _frame: object) -> None:
        threading.Thread(target=action, args=[signal.Signals(number).name]).start()

    before = {number: signal.signal(number, handle) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
