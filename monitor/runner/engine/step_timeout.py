"""The time that a plan step may take."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager

from monitor.runner.cancellation import CancelScope, Stop


class StepTimeout:
    """Stops its cancel scope once the time is used up."""

    def __init__(self, cancel_scope: CancelScope, step: str, seconds: float) -> None:
        self.cancel_scope = cancel_scope
        self._stop = Stop.timeout(step, seconds)
        self._loop = asyncio.get_running_loop()
        self._timer = (
            self._loop.call_later(seconds, cancel_scope.stop, self._stop) if seconds else None
        )

    @contextmanager
    def paused(self) -> Iterator[None]:
        left = self._timer.when() - self._loop.time() if self._timer else None
        self.cancel()
        yield
        if left is not None:
            self._timer = self._loop.call_later(left, self.cancel_scope.stop, self._stop)

    def cancel(self) -> None:
        if self._timer:
            self._timer.cancel()


@contextmanager
def step_timeout(above: CancelScope, step: str, seconds: float) -> Iterator[StepTimeout]:
    """Zero seconds are no limit."""
    with above.child() as cancel_scope:
        allowed = StepTimeout(cancel_scope, step, seconds)
        try:
            yield allowed
        finally:
            allowed.cancel()
