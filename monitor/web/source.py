"""What is served from."""

from typing import Protocol

from monitor.clock import Clock
from monitor.settings.watching import WatchSettings
from monitor.state.health import Health
from monitor.state.store import Store


class Source(Protocol):
    """A running daemon."""

    store: Store
    health: Health
    clock: Clock

    @property
    def config(self) -> WatchSettings:
        """Replaced by each reload, so it is asked for anew at each request."""
