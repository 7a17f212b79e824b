"""Sorts a receiver's due notices into those that go now, those that wait and those waived."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from sqlalchemy import Connection

from monitor.watcher.alerts.records import PendingNotification, Role, Thread
from monitor.watcher.alerts.silences import Silences
from monitor.watcher.alerts.timing import turn
from monitor.watcher.settings.watching import WatchSettings
from monitor.watcher.state.notifications import Notifications
from monitor.watcher.state.silences import load_silences


@dataclass
class Ready:
    """For each alert that is to be mailed, its notices in the order made."""

    alerts: dict[int, list[PendingNotification]] = field(default_factory=dict)
    threads: dict[int, Thread] = field(default_factory=dict)


def triage(
    connection: Connection,
    receiver: str,
    settings: WatchSettings,
    now: float,
    is_released: Callable[[PendingNotification], bool],
) -> Ready:
    notices = Notifications(connection, receiver)
    found = list(filter(is_released, notices.due(now)))
    if not found:
        return Ready()
    oldest = min(owed.finding.at for owed in found)
    silences = Silences(load_silences(connection, oldest), settings)
    due = _by_alert(_unsilenced(found, notices, silences, now))
    threads, acknowledged = notices.threads(due), notices.acknowledged(due)
    going = {}
    for alert_id, owed in due.items():
        if alert_id in acknowledged:
            notices.set(
                [o for o in owed if o.notification.role == Role.REMINDER], waived="acknowledged"
            )
            owed = [o for o in owed if o.notification.role != Role.REMINDER]
        at = turn(
            owed, threads.get(alert_id), alert_id in acknowledged, settings.alerts.remind_after
        )
        if at > now:
            notices.set(owed, due_at=at, held_for="the next reminder")
        elif owed:
            going[alert_id] = owed
    waiting = filter(is_released, notices.waiting(going, now))
    companions = _unsilenced(waiting, notices, silences, now)
    ready = Ready(threads=threads)
    for alert_id, owed in _by_alert(
        [*companions, *(o for its in going.values() for o in its)]
    ).items():
        roles = {o.notification.role for o in owed}
        if alert_id in threads or roles - {Role.RECOVERY, Role.CONSEQUENCE}:
            ready.alerts[alert_id] = owed
        else:
            notices.set(owed, waived="the failure itself was never mailed")
    return ready


def _unsilenced(
    found: Iterable[PendingNotification], notices: Notifications, silences: Silences, now: float
) -> list[PendingNotification]:
    """A silence postpones a notice to its end, and waives it if the job has recovered by then."""
    free = []
    decided: dict[tuple[float | None, str], list[PendingNotification]] = defaultdict(list)
    for owed in found:
        finding, role = owed.finding, owed.notification.role
        current = silences.mute(finding, now)
        if role in (Role.RECOVERY, Role.CONSEQUENCE):
            free.append(owed)
        elif mute := silences.waiver(finding):
            decided[None, mute.reason].append(owed)
        elif current:
            decided[current.until, current.reason].append(owed)
        else:
            free.append(owed)
    for (until, reason), its in decided.items():
        if until is None:
            notices.set(its, waived=f"it recovered during {reason}")
        else:
            notices.set(its, due_at=until, held_for=reason)
    return free


def _by_alert(found: Iterable[PendingNotification]) -> dict[int, list[PendingNotification]]:
    grouped = defaultdict(list)
    for owed in sorted(found, key=lambda o: o.notification.id):
        grouped[owed.notification.alert_id].append(owed)
    return grouped
