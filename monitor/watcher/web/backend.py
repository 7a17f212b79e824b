"""What the HTTP server needs of the daemon."""

from typing import Protocol

from monitor.common.clock import Clock
from monitor.watcher.config import WatcherConfig
from monitor.watcher.state.health import Health
from monitor.watcher.state.store import Store


class Backend(Protocol):
    """A running daemon."""

    store: Store
    health: Health
    clock: Clock

    @property
    def config(self) -> WatcherConfig:
        """Replaced by each reload, so it is asked for anew at each request."""
