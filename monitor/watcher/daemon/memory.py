"""Gives memory back to the system after a storm or a catch-up."""

import ctypes
import sys
import time

# More processor time than this between two checks is no ordinary second of a night.
_BUSY_SECONDS = 0.1


class MemoryTrimmer:
    """The GNU C library keeps what threads have freed, until it is asked for it."""

    def __init__(self) -> None:
        library = ctypes.CDLL(None) if sys.platform == "linux" else None
        self._trim = getattr(library, "malloc_trim", None)
        self._used = 0.0
        self._was_busy = False

    def check(self) -> None:
        """Call this every second. It trims in the first quiet second after busy ones."""
        before, self._used = self._used, time.process_time()
        is_busy = self._used - before > _BUSY_SECONDS
        if self._trim and self._was_busy and not is_busy:
            self._trim(0)
        self._was_busy = is_busy
