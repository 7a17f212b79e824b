"""Notices that the configuration, or a secret file that it reads, has changed."""

import logging
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from monitor.common.errors import LoadwatchError
from monitor.watcher.config import WatcherConfig, load_to_watch
from monitor.watcher.state.health import Health

log = logging.getLogger(__name__)

_TIME_TO_SAVE = 0.2
# What a rejected edit lacks may be a file that only the edit names, which is not watched.
_RETRY_EVERY = 10

Stamps = dict[Path, tuple[int, int, int] | None]


class Reloader:
    def __init__(self, path: Path, health: Health) -> None:
        self.wanted = False
        self.rejection: str | None = None
        """Why the files as they stand are not in force."""
        self._path = path
        self._health = health
        self._tried_at = 0.0
        self._stamps = _stamps([path])
        self._adopt(load_to_watch(path))

    def reload(self) -> bool:
        """Whether `config` has been replaced."""
        stamps = _stamps(self._stamps)
        is_asked = self.wanted or stamps != self._stamps
        if is_asked:
            time.sleep(_TIME_TO_SAVE)
            if stamps != _stamps(stamps):
                return False
        elif not self.rejection or time.monotonic() - self._tried_at < _RETRY_EVERY:
            return False
        self.wanted, self._stamps, self._tried_at = False, stamps, time.monotonic()
        try:
            self._adopt(self._successor())
        except LoadwatchError as error:
            if is_asked:
                self._health.reloads["failure"] += 1
                log.error("Keeping the old configuration: %s", error)
            self.rejection = str(error)
        else:
            self._health.reloads["success"] += 1
            log.info("Reloaded %s", self._path)
            self.rejection = None
        self._health.config_is_current = self.rejection is None
        return self.rejection is None

    def _successor(self) -> WatcherConfig:
        new, old = load_to_watch(self._path), self.config
        if (new.state.url, new.state.timeout) != (old.state.url, old.state.timeout):
            raise LoadwatchError(f"{self._path}: a new `state` needs a restart.")
        if new.http.listen != old.http.listen:
            raise LoadwatchError(f"{self._path}: a new `http.listen` needs a restart.")
        return new

    def _adopt(self, config: WatcherConfig) -> None:
        # Stamps from before the reading, so that an edit during it is not missed.
        self._stamps = {p: self._stamps.get(p, new) for p, new in _stamps(config.files).items()}
        self.config: WatcherConfig = config


def _stamps(paths: Iterable[Path]) -> Stamps:
    stamps: Stamps = dict.fromkeys(paths)
    for path in stamps:
        with suppress(OSError):
            stamps[path] = (stat := path.stat()).st_mtime_ns, stat.st_size, stat.st_ino
    return stamps
