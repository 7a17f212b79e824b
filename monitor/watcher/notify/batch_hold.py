"""Keeps a long read's notices from the couriers until it ends, so that they make one mail."""

import time
from collections.abc import Callable

from monitor.watcher.alerts.records import PendingNotification

_LONGEST_HOLD = 20


class BatchHold:
    def __init__(self, wake: Callable[[], None]) -> None:
        self._wake = wake
        self._held: dict[str, tuple[int, float]] = {}

    def hold(self, repository: str, first_notice: int) -> None:
        self._held.setdefault(repository, (first_notice, time.monotonic()))

    def release(self, repository: str) -> bool:
        """Whether anything was held."""
        if held := self._held.pop(repository, None):
            self._wake()
        return bool(held)

    def is_released(self, owed: PendingNotification) -> bool:
        held = self._held.get(owed.finding.repository)
        return (
            not held or owed.notification.id < held[0] or time.monotonic() - held[1] > _LONGEST_HOLD
        )
