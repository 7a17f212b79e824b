"""How the parts of the watcher report that they are in trouble."""

from typing import Protocol


class SelfAlerting(Protocol):
    def report(self, key: str, title: str, text: str, *, repository: str = "") -> None:
        """Open an alert, unless one with this key is open."""

    def clear(self, key: str, title: str | None = None, *, repository: str = "") -> None:
        """Close it if it is open; with a `title`, tell of that."""
