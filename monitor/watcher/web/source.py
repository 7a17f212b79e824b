"""What is served from."""

from typing import Protocol

from monitor.common.clock import Clock
from monitor.watcher.settings.watching import WatchSettings
from monitor.watcher.state.health import Health
from monitor.watcher.state.store import Store


class Source(Protocol):
    """A running daemon."""

    store: Store
    health: Health
    clock: Clock

    @property
    def config(self) -> WatchSettings:
        """Replaced by each reload, so it is asked for anew at each request."""
