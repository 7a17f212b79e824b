"""Keeps a long read's notifications back until it ends, so that they make one message."""

from collections.abc import Callable

from monitor.common.interval import Interval
from monitor.watcher.alerts.records import PendingNotification

_LONGEST_HOLD = 20


class BatchHold:
    """Knows, for each repository, which notifications stem from a read that is still going on."""

    def __init__(self, wake: Callable[[], None]) -> None:
        self._wake = wake
        self._held: dict[str, tuple[int, Interval]] = {}

    def hold(self, repository: str, first_id: int) -> None:
        self._held.setdefault(repository, (first_id, Interval.started(_LONGEST_HOLD)))

    def release(self, repository: str) -> bool:
        """Whether anything was held."""
        if held := self._held.pop(repository, None):
            self._wake()
        return bool(held)

    def is_released(self, pending: PendingNotification) -> bool:
        held = self._held.get(pending.finding.repository)
        return not held or pending.notification.id < held[0] or held[1].is_due
