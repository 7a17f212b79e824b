"""Gives memory back to the system after a storm or a catch-up."""

import ctypes
import sys
import time

# More processor time than this between two checks is no ordinary second of a night.
_BUSY_SECONDS = 0.1


def trim_memory() -> None:
    """The GNU C library keeps what threads have freed, until it is asked for it."""
    library = ctypes.CDLL(None) if sys.platform == "linux" else None
    if trim := getattr(library, "malloc_trim", None):
        trim(0)


class MemoryTrimmer:
    """Trims in the first quiet second after busy ones."""

    def __init__(self) -> None:
        self._used = 0.0
        self._was_busy = False

    def check(self) -> None:
        """Call this every second."""
        before, self._used = self._used, time.process_time()
        is_busy = self._used - before > _BUSY_SECONDS
        if self._was_busy and not is_busy:
            trim_memory()
        self._was_busy = is_busy
