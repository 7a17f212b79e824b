"""The first half of the outbox: what receivers are owed, until a mail is made of it."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import asdict
from typing import Any

from sqlalchemy import BigInteger, Connection, Executable, bindparam, exists, func, select, update

from monitor.common.clock import DAY
from monitor.common.rows import RowMap, upsert
from monitor.watcher.alerts.records import Notification, PendingNotification, Role, Thread
from monitor.watcher.alerts.timing import RateLimit
from monitor.watcher.state.decisions import (
    FINDING_COLUMNS,
    NOTIFICATION,
    finding_from,
    notification_from,
    save_notifications,
)
from monitor.watcher.state.store import Ids, chunks, read_mark, write_mark
from monitor.watcher.state.tables import (
    UNCOMPOSED,
    alerts,
    deliveries,
    findings,
    mails,
    notices,
    threads,
)

MOST_IN_ONE_MAIL = 20_000

_n = notices.c
_THREAD = RowMap(Thread, threads)
_ALERT_IDS = bindparam("alerts", type_=BigInteger, expanding=True)
_OWED = (
    select(*NOTIFICATION.columns, *FINDING_COLUMNS)
    .join_from(notices, findings, findings.c.id == _n.finding_id)
    .where(_n.receiver == bindparam("name"), _n.mail_id.is_(None))
    .where(_n.waived.is_(None))
)
_DUE = _OWED.where(_n.due_at <= bindparam("now")).order_by(_n.due_at).limit(MOST_IN_ONE_MAIL)
_WAITING = _OWED.where(
    _n.alert_id.in_(_ALERT_IDS), _n.due_at.is_(None) | (_n.due_at + 0 > bindparam("now"))
).limit(MOST_IN_ONE_MAIL)
_NEXT_DUE = select(func.min(_n.due_at)).where(_n.receiver == bindparam("name"), UNCOMPOSED)
_THREADS = select(threads.c.alert_id, *_THREAD.columns).where(
    threads.c.receiver == bindparam("name"), threads.c.alert_id.in_(_ALERT_IDS)
)
_ACKNOWLEDGED = select(alerts.c.id).where(
    alerts.c.id.in_(_ALERT_IDS), alerts.c.acknowledged_at.is_not(None)
)


class Notifications:
    """One receiver's, within one transaction."""

    def __init__(self, connection: Connection, receiver: str) -> None:
        self._connection = connection
        self._receiver = receiver

    def next_due(self) -> float | None:
        due: float | None = self._connection.scalar(_NEXT_DUE, {"name": self._receiver})
        return due

    def due(self, now: float) -> list[PendingNotification]:
        return self._owed(_DUE, now=now)

    def waiting(self, alert_ids: Collection[int], now: float) -> list[PendingNotification]:
        """Those of these alerts that are not due, and go along if a mail is made."""
        return [
            o for chunk in chunks(alert_ids) for o in self._owed(_WAITING, alerts=chunk, now=now)
        ]

    def threads(self, alert_ids: Collection[int]) -> dict[int, Thread]:
        return {
            row.alert_id: _THREAD.load(row[1:]) for row in self._for_alerts(_THREADS, alert_ids)
        }

    def acknowledged(self, alert_ids: Collection[int]) -> set[int]:
        return {row[0] for row in self._for_alerts(_ACKNOWLEDGED, alert_ids)}

    def messages(self, finding_ids: Collection[int]) -> dict[int, bytes]:
        query = select(findings.c.id, findings.c.message).where(findings.c.id.in_(finding_ids))
        return dict(self._connection.execute(query).all())

    def rate_limit(self) -> RateLimit:
        return RateLimit(**read_mark(self._connection, "", f"pace:{self._receiver}") or {})

    def save_rate_limit(self, rate_limit: RateLimit) -> None:
        write_mark(self._connection, "", f"pace:{self._receiver}", asdict(rate_limit))

    def save_threads(self, changed: Mapping[int, Thread]) -> None:
        rows = [
            {"alert_id": alert_id, "receiver": self._receiver, **_THREAD.row(t)}
            for alert_id, t in changed.items()
        ]
        upsert(self._connection, threads, rows)

    def set(self, owed: Iterable[PendingNotification], **values: Any) -> None:
        for chunk in chunks([o.notification.id for o in owed]):
            self._connection.execute(update(notices).where(_n.id.in_(chunk)).values(values))

    def pass_to(self, fallback: str, now: float) -> bool:
        """Copy what is stuck to the fallback, once. The receiver is still owed it."""
        received = exists().where(deliveries.c.mail_id == mails.c.id, deliveries.c.state == "sent")
        unreceived = select(mails.c.id).where(mails.c.made_at > now - DAY, ~received)
        conditions = [
            _n.mail_id.in_(unreceived),
            _n.mail_id.is_(None) & _n.waived.is_(None) & (_n.due_at <= now),
        ]
        ours = _n.receiver == self._receiver, ~_n.passed_to_fallback
        theirs = notices.alias()
        is_theirs = exists().where(
            theirs.c.finding_id == _n.finding_id,
            theirs.c.receiver == fallback,
            theirs.c.role == _n.role,
        )
        ids, copies = Ids(self._connection), []
        for stuck in conditions:
            query = select(*NOTIFICATION.columns).where(*ours, stuck, ~is_theirs).order_by(_n.id)
            copies += [
                Notification(
                    r.alert_id, r.finding_id, fallback, Role(r.role), r.derived, ids("notices")
                )
                for r in self._connection.execute(query).all()
            ]
            passed = update(notices).where(*ours, stuck).values(passed_to_fallback=True)
            self._connection.execute(passed)
        save_notifications(self._connection, copies)
        return bool(copies)

    def _owed(self, query: Executable, **binds: Any) -> list[PendingNotification]:
        rows = self._connection.execute(query, {"name": self._receiver, **binds})
        split = len(NOTIFICATION.columns)
        return [
            PendingNotification(
                notification_from(row[:split]),
                finding_from(row[split:]),
            )
            for row in rows
        ]

    def _for_alerts(self, query: Executable, alert_ids: Collection[int]) -> Iterable[Any]:
        for chunk in chunks(alert_ids):
            yield from self._connection.execute(query, {"name": self._receiver, "alerts": chunk})


def reconsider(connection: Connection) -> None:
    """Have every held notice looked at again, as what held it may have changed."""
    connection.execute(update(notices).where(UNCOMPOSED, _n.due_at > 0).values(due_at=0))
