"""Decides what a receiver's fallback is told: what is stuck, and how that ends."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from monitor.watcher.alerts.records import Notification, Role
from monitor.watcher.state.notifications import EarlierNotification, Notifications


def pass_on_stuck(notifications: Notifications, fallback: str, now: float, is_down: bool) -> bool:
    """Copy what has not reached the receiver. Says whether the fallback has anything new."""
    stuck = notifications.take_stuck(now, with_due=is_down)
    return _copy(notifications, fallback, stuck, is_stuck=True)


def follow_up(
    notifications: Notifications,
    fallback: str,
    due: Sequence[Notification],
    stuck: Sequence[Notification],
) -> bool:
    """Copy the end of what the fallback was told, although the receiver can be reached.

    Of what is due, `stuck` waits behind an undelivered message, so the fallback gets all of it.
    """
    has_stuck = _copy(notifications, fallback, stuck, is_stuck=True)
    return _copy(notifications, fallback, due, is_stuck=False) or has_stuck


def copies(
    candidates: Iterable[Notification],
    history: Sequence[EarlierNotification],
    fallback: str,
    is_stuck: bool,
) -> list[Notification]:
    """`history` has the receiver's and the fallback's notifications of these alerts, in order."""
    ours = {e.notification.finding_id for e in history if e.notification.receiver != fallback}
    theirs = [e for e in history if e.notification.receiver == fallback]
    known = {(e.notification.finding_id, e.notification.role) for e in theirs}
    told = [e for e in theirs if e.notification.role != Role.CONSEQUENCE]
    # The fallback's own rules may have found more, and then the alert is not over for it.
    has_own = {
        e.notification.alert_id
        for e in told
        if not e.is_resolved and e.notification.finding_id not in ours
    }
    last: dict[int, EarlierNotification | None] = defaultdict(lambda: None)
    last.update((e.notification.alert_id, e) for e in told)
    made = []
    for candidate in sorted(candidates, key=lambda notification: notification.id):
        previous = last[candidate.alert_id]
        says_recovered = previous is not None and previous.notification.role == Role.RECOVERY
        if candidate.role == Role.RECOVERY:
            is_open = previous and (previous.is_partial or not says_recovered)
            is_wanted = is_open and candidate.alert_id not in has_own
        else:
            # Without the relapse, a recovery that is still waiting would be a false all-clear.
            is_wanted = is_stuck or (previous and says_recovered and not previous.is_composed)
        if is_wanted and (candidate.finding_id, candidate.role) not in known:
            made.append(copy := replace(candidate, receiver=fallback))
            if copy.role != Role.CONSEQUENCE:
                last[copy.alert_id] = EarlierNotification(copy, False, False)
    return made


def _copy(
    notifications: Notifications, fallback: str, candidates: Sequence[Notification], is_stuck: bool
) -> bool:
    history = notifications.history({candidate.alert_id for candidate in candidates}, fallback)
    made = copies(candidates, history, fallback, is_stuck)
    notifications.add(made)
    return bool(made)
