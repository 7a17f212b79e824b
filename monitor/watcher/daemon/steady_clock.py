"""The daemon's time of day, which sits out a brief, wild jump of the system clock."""

import logging
import threading

from monitor.common.clock import DAY, Clock, format_duration

log = logging.getLogger(__name__)

# Believing a wrong date even once would miss deadlines, end silences and expire queued mail.
_WILD = DAY
_BELIEVED_AFTER = 30


class SteadyClock:
    """Follows a clock that is read every second, but a jump of over a day only once it has lasted.

    Until then, time goes on from where it was.
    """

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._lock = threading.Lock()
        self._last_reading = self._jumped_to = clock()
        self._error = 0.0

    def __call__(self) -> float:
        with self._lock:
            reading = self._clock()
            step, self._last_reading = reading - self._last_reading, reading
            if abs(step) > _WILD:
                self._error, self._jumped_to = self._error + step, reading
                if abs(self._error) > _WILD:
                    log.warning("The clock is suddenly %s off", format_duration(abs(self._error)))
            if abs(self._error) <= _WILD or abs(reading - self._jumped_to) >= _BELIEVED_AFTER:
                self._error = 0
            return reading - self._error
