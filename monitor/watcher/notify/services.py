"""What delivery needs from the rest of the watcher."""

from typing import Protocol

from monitor.common.clock import Clock
from monitor.watcher.notify.batch_hold import BatchHold
from monitor.watcher.notify.rendering import Templates
from monitor.watcher.settings.watching import WatchSettings
from monitor.watcher.state.health import Health
from monitor.watcher.state.store import Store


class SelfAlerting(Protocol):
    """Raises and ends alerts about the watcher itself."""

    def report(self, key: str, title: str, text: str, *, repository: str = "") -> None:
        """Open an alert, unless one with this key is open."""

    def clear(self, key: str, title: str | None = None, *, repository: str = "") -> None:
        """Close it if it is open; with a `title`, tell of that."""


class DeliveryServices(Protocol):
    """The part of the daemon's Services that dispatchers use."""

    @property
    def config(self) -> WatchSettings: ...
    @property
    def store(self) -> Store: ...
    @property
    def clock(self) -> Clock: ...
    @property
    def health(self) -> Health: ...
    @property
    def self_alerts(self) -> SelfAlerting: ...
    @property
    def templates(self) -> Templates: ...
    @property
    def batch_hold(self) -> BatchHold: ...
    def wake(self) -> None: ...
    def stopping(self) -> bool: ...
