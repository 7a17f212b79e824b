"""Loads what `due.decide` needs for one receiver, and stores what it holds or suppresses."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from monitor.watcher.alerts.records import PendingNotification, Role, Thread
from monitor.watcher.alerts.silences import Silences
from monitor.watcher.notify import fallback
from monitor.watcher.notify.due import (
    EARLIER_MESSAGE,
    DueContext,
    Hold,
    Pending,
    Schedule,
    Suppression,
    decide,
)
from monitor.watcher.notify.pacing import RateLimit
from monitor.watcher.notify.retries import has_backlog, is_near_backlog
from monitor.watcher.notify.services import DeliveryServices
from monitor.watcher.state.notifications import MOST_IN_ONE_MAIL, Notifications, times_reconsidered
from monitor.watcher.state.outbox import failure_of
from monitor.watcher.state.silences import load_silences


@dataclass(frozen=True)
class Review:
    """A schedule that has messages, with the threads that they continue."""

    schedule: Schedule
    threads: dict[int, Thread]


def review(services: DeliveryServices, name: str, hurry: bool) -> Review | None:
    """None if no message is to be made now."""
    config, now = services.config, services.clock()
    receiver, is_released = config.receivers[name], services.batch_hold.is_released
    quiet_hours = receiver.quiet_hours
    quiet_until = quiet_hours.end(now, config.zone_of("")) if quiet_hours else 0
    # Loading a storm takes a second, and polls must not wait that long for the write lock.
    with services.store.reading() as connection:
        notifications = Notifications(connection, name)
        reconsidered = times_reconsidered(connection)
        if not (due := list(filter(is_released, notifications.due(now)))):
            return None
        if len(due) >= MOST_IN_ONE_MAIL:
            services.wake()  # The rest is for the next review.

        def held_of(alert_ids: Collection[int]) -> list[PendingNotification]:
            return list(filter(is_released, notifications.held(alert_ids, now)))

        failure = failure_of(connection, name)
        context = DueContext(
            now=now,
            statuses=notifications.statuses(due, with_severity=quiet_until > now),
            silences=Silences(load_silences(connection, min(p.finding.at for p in due)), config),
            remind_after=config.alerts.remind_after,
            rate_limit=RateLimit.from_stored(notifications.rate_limit()).as_of(now),
            quiet_until=quiet_until,
            has_backlog=has_backlog(failure),
            is_near_backlog=is_near_backlog(failure),
            hurry=hurry,
            held_of=held_of,
        )
        schedule = decide(due, context)
        joined = notifications.threads_to_join(
            [p.finding for p in due if p.notification.role == Role.ESCALATION]
        )
    threads = {id_: its.thread for id_, its in context.statuses.items() if its.thread}
    follow_ups = [p.notification for p in due if p.notification.alert_id in threads]
    stuck = [
        pending.notification
        for verdict, held in schedule.verdicts.items()
        if verdict.reason == EARLIER_MESSAGE
        for pending in held
    ]
    backup = receiver.fallback if follow_ups else None
    if schedule.verdicts or backup:
        with services.store.writing() as connection:
            if times_reconsidered(connection) != reconsidered:
                # Somebody has just ended a silence, so the holds may be wrong already.
                services.wake()
                return None
            notifications = Notifications(connection, name)
            _store(notifications, schedule.verdicts)
            has_copies = backup and fallback.follow_up(notifications, backup, follow_ups, stuck)
        if has_copies:
            services.wake()
    return Review(schedule, joined | threads) if schedule.messages else None


def _store(notifications: Notifications, verdicts: Mapping[Hold | Suppression, Pending]) -> None:
    for verdict, pending in verdicts.items():
        if isinstance(verdict, Hold):
            notifications.hold(pending, verdict.until, verdict.reason)
        else:
            notifications.suppress(pending, verdict.reason)
