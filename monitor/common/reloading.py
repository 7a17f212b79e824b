"""Loads something again when its files change, and keeps the last good version if that fails."""

import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from enum import Enum
from pathlib import Path
from typing import Generic, TypeVar

from monitor.common.errors import LoadwatchError
from monitor.common.interval import Interval

T = TypeVar("T")

# An editor may save in several writes, and a deployment may copy several files.
_TIME_TO_SAVE = 0.2
# What a rejected edit lacks may be a file that only the edit names, which is not watched.
_RETRY_EVERY = 10

_Stamps = dict[Path, tuple[int, int, int] | None]


class Reload(Enum):
    """What a check of the files came to."""

    UNCHANGED = 1
    LOADED = 2
    REJECTED = 3
    """A new edit could not be loaded. Later tries of the same edit give UNCHANGED."""


class FileReloader(Generic[T]):
    """Holds the last good result of `load`, which raises LoadwatchError for bad files.

    `load` and `files` are given the value in force, which is None for the first load. An error
    in that first load is raised.
    """

    def __init__(
        self,
        load: Callable[[T | None], T],
        files: Callable[[T | None], Iterable[Path]],
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self.rejection: str | None = None
        """Why the files as they stand are not in force."""
        self._load, self._files = load, files
        self._is_asked = False
        self._retry = Interval(_RETRY_EVERY, clock)
        self._stamps = _stamps(files(None))
        self.value: T = self._adopt(load(None))

    def ask(self) -> None:
        """Have the next check load, whether or not a file has changed."""
        self._is_asked = True

    def check(self) -> Reload:
        stamps = _stamps(self._files(self.value))
        is_new = self._is_asked or stamps != self._stamps
        if is_new:
            time.sleep(_TIME_TO_SAVE)
            if stamps != _stamps(self._files(self.value)):
                return Reload.UNCHANGED
        elif self.rejection is None or not self._retry.is_due:
            return Reload.UNCHANGED
        self._is_asked, self._stamps = False, stamps
        try:
            self.value, self.rejection = self._adopt(self._load(self.value)), None
        except (LoadwatchError, OSError) as error:
            self.rejection = str(error)
            self._retry.restart()
            return Reload.REJECTED if is_new else Reload.UNCHANGED
        return Reload.LOADED

    def _adopt(self, value: T) -> T:
        # Stamps from before the reading, so that an edit during it is not missed.
        now = _stamps(self._files(value))
        self._stamps = {path: self._stamps.get(path, stamp) for path, stamp in now.items()}
        return value


def _stamps(paths: Iterable[Path]) -> _Stamps:
    stamps: _Stamps = dict.fromkeys(paths)
    for path in stamps:
        with suppress(OSError):
            stamps[path] = (stat := path.stat()).st_mtime_ns, stat.st_size, stat.st_ino
    return stamps
