"""What a running watcher knows of itself and does not store, for metrics and health checks."""

from collections import Counter
from dataclasses import dataclass, field


@dataclass
class RepositoryHealth:
    up: bool = False
    ready: bool = False
    """Its first read since the start is done."""
    error: str | None = None
    polled_at: float | None = None
    """The last poll that succeeded."""
    poll_seconds: float = 0
    sweep_seconds: float = 0


@dataclass
class Health:
    leading: bool = False
    """False for a standby."""
    fault: str | None = None
    """Why the watcher cannot do its work: its state is unwritable, or a thread is stuck."""
    repositories: dict[str, RepositoryHealth] = field(default_factory=dict)
    outlet_errors: dict[str, str] = field(default_factory=dict)
    """Why the mail server, or another channel, cannot be reached just now."""
    deliveries: Counter[tuple[str, str]] = field(default_factory=Counter)
    """By receiver and outcome: sent, deferred, refused or expired."""
    reloads: Counter[str] = field(default_factory=Counter)
    """By outcome: success or failure."""
    config_is_current: bool = True

    @property
    def ready(self) -> bool:
        repositories = list(self.repositories.values())
        return self.leading and bool(repositories) and all(r.ready for r in repositories)
