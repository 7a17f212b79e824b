"""The timer for polls, leases, heartbeats and retries, which a jump of the clock cannot stall."""

import time
from math import inf

from monitor.common.clock import Clock


class Interval:
    """A length of time that starts again and again. A new one is due at once.

    It runs on the monotonic clock, unless a test or a replay gives its own. If that clock is
    set back, the interval is due.
    """

    def __init__(self, seconds: float, clock: Clock = time.monotonic) -> None:
        self.seconds = seconds
        self._clock = clock
        self._started_at = -inf

    @classmethod
    def started(cls, seconds: float, clock: Clock = time.monotonic) -> "Interval":
        """One that is first due `seconds` from now."""
        interval = cls(seconds, clock)
        interval.restart()
        return interval

    @property
    def elapsed(self) -> float:
        elapsed = self._clock() - self._started_at
        return elapsed if elapsed >= 0 else inf

    @property
    def remaining(self) -> float:
        return max(0, self.seconds - self.elapsed)

    @property
    def is_due(self) -> bool:
        return self.elapsed >= self.seconds

    def restart(self, seconds: float | None = None) -> None:
        """Start again from now, with a new length if one is given."""
        self.seconds = self.seconds if seconds is None else seconds
        self._started_at = self._clock()

    def restart_if_due(self) -> bool:
        """Whether it was due."""
        if is_due := self.is_due:
            self.restart()
        return is_due

    def expire(self) -> None:
        """Make it due now."""
        self._started_at = -inf
