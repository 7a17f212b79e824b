"""The time that a plan step may take."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager

from monitor.runner.cancellation import Control, Stop


class Allowance:
    """Stops its control once the time is used up."""

    def __init__(self, control: Control, step: str, seconds: float) -> None:
        self.control = control
        self._stop = Stop.timeout(step, seconds)
        self._loop = asyncio.get_running_loop()
        self._timer = self._loop.call_later(seconds, control.stop, self._stop) if seconds else None

    @contextmanager
    def paused(self) -> Iterator[None]:
        left = self._timer.when() - self._loop.time() if self._timer else None
        self.cancel()
        yield
        if left is not None:
            self._timer = self._loop.call_later(left, self.control.stop, self._stop)

    def cancel(self) -> None:
        if self._timer:
            self._timer.cancel()


@contextmanager
def allowance(above: Control, step: str, seconds: float) -> Iterator[Allowance]:
    """Zero seconds are no limit."""
    with above.child() as control:
        allowed = Allowance(control, step, seconds)
        try:
            yield allowed
        finally:
            allowed.cancel()
