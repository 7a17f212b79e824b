"""The second half of the outbox: frozen mails, and how far each recipient's delivery has got."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, bindparam, case, delete, exists, func, select, update

from monitor.common.rows import RowMap
from monitor.watcher.state.store import Ids
from monitor.watcher.state.tables import (
    PENDING,
    UNCOMPOSED,
    deliveries,
    findings,
    mails,
    marks,
    notices,
    threads,
)

_m, _d, _n = mails.c, deliveries.c, notices.c
_PENDING = (
    select(_m.id, _m.receiver, _d.next_at)
    .join_from(deliveries, mails, _m.id == _d.mail_id)
    .where(PENDING)
)
_DROP_CONTENT = update(mails).where(_m.id == bindparam("mail")).values(content=None, minimal=None)


@dataclass
class Delivery:
    mail_id: int
    recipient: str
    state: str = "pending"
    tries: int = 0
    next_at: float = 0
    error: str | None = None
    refused_since: float | None = None
    settled_at: float | None = None


@dataclass
class OutboxMessage:
    id: int
    receiver: str
    message_id: str
    subject: str
    destination: str
    """A digest of the receiver's settings when it was made."""
    made_at: float
    is_trouble: bool
    content: bytes
    minimal: bytes


@dataclass(frozen=True)
class Backlog:
    count: int
    oldest: float


MESSAGE = RowMap(OutboxMessage, mails)
DELIVERY = RowMap(Delivery, deliveries)
_MAIL = select(*MESSAGE.columns).where(_m.id == bindparam("mail"))
_OPEN = select(*DELIVERY.columns).where(_d.mail_id == bindparam("mail"), _d.state == "pending")


def freeze(connection: Connection, mail: OutboxMessage, recipients: Sequence[str]) -> None:
    mail.id = Ids(connection)("mails")
    MESSAGE.insert(connection, [mail])
    DELIVERY.insert(connection, [Delivery(mail.id, recipient) for recipient in recipients])


def next_tries(connection: Connection, receivers: Collection[str]) -> dict[int, float]:
    """When each undelivered mail is next to be tried, the oldest mail first."""
    tries: dict[int, float] = {}
    for mail_id, receiver, next_at in sorted(connection.execute(_PENDING)):
        if receiver in receivers:
            tries[mail_id] = min(next_at, tries.get(mail_id, next_at))
    return tries


def hasten(connection: Connection, message_ids: Collection[str], but: Collection[int]) -> list[int]:
    """Make these mails due, where they have only been deferred. Gives their ids."""
    deferred = _PENDING.add_columns(_m.message_id).where(_d.refused_since.is_(None))
    found = {row.id for row in connection.execute(deferred) if row.message_id in message_ids}
    ids = sorted(found.difference(but))
    for mail_id in ids:
        waiting = PENDING, _d.mail_id == mail_id, _d.refused_since.is_(None)
        connection.execute(update(deliveries).where(*waiting).values(next_at=0))
    return ids


def deferred_since(connection: Connection, receiver: str) -> float | None:
    """When the oldest mail was made that nobody has yet, and that has only been deferred."""
    received = deliveries.alias()
    query = _PENDING.with_only_columns(func.min(_m.made_at)).where(
        _m.receiver == receiver,
        _d.refused_since.is_(None),
        ~exists().where(received.c.mail_id == _m.id, received.c.state == "sent"),
    )
    since: float | None = connection.scalar(query)
    return since


def load(connection: Connection, mail_id: int) -> tuple[OutboxMessage, list[Delivery]]:
    """A mail with its pending deliveries."""
    mail = MESSAGE.load(connection.execute(_MAIL, {"mail": mail_id}).one())
    return mail, [DELIVERY.load(row) for row in connection.execute(_OPEN, {"mail": mail_id})]


def save_deliveries(connection: Connection, changed: Sequence[Delivery]) -> None:
    DELIVERY.upsert(connection, changed)


def is_unreceived(connection: Connection, mail_id: int) -> bool:
    return not connection.scalar(select(exists().where(_d.mail_id == mail_id, _d.state == "sent")))


def drop_content(connection: Connection, mail_id: int) -> None:
    connection.execute(_DROP_CONTENT, {"mail": mail_id})


def retry_everything(connection: Connection, now: float) -> None:
    """Forget every wait, and any time that lies ahead because the clock has gone back."""
    connection.execute(update(deliveries).where(PENDING).values(next_at=0))
    connection.execute(update(threads).where(threads.c.mailed_at > now).values(mailed_at=now))
    for name, rate_limit in connection.execute(select(marks.c.name, marks.c.value)).all():
        if name.startswith("pace:") and max([rate_limit["digest_at"], *rate_limit["stuck"]]) > now:
            connection.execute(delete(marks).where(marks.c.name == name))


def readdress(connection: Connection, destinations: Mapping[str, str], stand_in: str) -> None:
    """After a change of settings, owe again what nobody has received.

    A mail for a receiver that has changed is made anew, and what was owed to one that has been
    removed goes to `stand_in`.
    """
    received = deliveries.alias()
    unreceived = select(_m.id, _m.receiver, _m.destination, _m.message_id).where(
        _m.content.is_not(None),
        ~exists().where(received.c.mail_id == _m.id, received.c.state == "sent"),
    )
    for mail_id, receiver, destination, message_id in connection.execute(unreceived).all():
        if destinations.get(receiver) != destination:
            again = update(notices).where(_n.mail_id == mail_id)
            role = case((_n.role == "repeat", "news"), else_=_n.role)
            connection.execute(again.values(mail_id=None, role=role))
            connection.execute(delete(threads).where(threads.c.message_id == message_id))
            connection.execute(delete(deliveries).where(_d.mail_id == mail_id))
            connection.execute(delete(mails).where(_m.id == mail_id))
    known = list(destinations)
    orphaned = update(notices).where(UNCOMPOSED, _n.receiver.not_in(known))
    connection.execute(orphaned.values(receiver=stand_in))
    abandoned = _d.mail_id.in_(select(_m.id).where(_m.receiver.not_in(known)))
    values = {"state": "expired", "error": "its receiver was removed"}
    connection.execute(update(deliveries).where(PENDING, abandoned).values(values))


def backlog(connection: Connection, now: float) -> dict[str, Backlog]:
    """For each receiver, the undelivered mails and the alerts that are due for one."""
    frozen = (
        select(_m.receiver, func.count(_m.id.distinct()), func.min(_m.made_at))
        .join_from(deliveries, mails, _m.id == _d.mail_id)
        .where(PENDING)
        .group_by(_m.receiver)
    )
    due = (
        select(_n.receiver, func.count(_n.alert_id.distinct()), func.min(findings.c.found_at))
        .join_from(notices, findings, findings.c.id == _n.finding_id)
        .where(_n.mail_id.is_(None), _n.waived.is_(None), _n.due_at <= now)
        .group_by(_n.receiver)
    )
    found: dict[str, Backlog] = {}
    rows: list[Any] = [*connection.execute(frozen), *connection.execute(due)]
    for receiver, count, oldest in rows:
        other = found.get(receiver, Backlog(0, oldest))
        found[receiver] = Backlog(other.count + count, min(other.oldest, oldest))
    return found


def undelivered(connection: Connection) -> list[dict[str, Any]]:
    """Every delivery that has been tried and has not succeeded, the newest first."""
    query = (
        select(_m.receiver, _d.recipient, _d.state, _d.tries, _m.made_at, _m.subject, _d.error)
        .join_from(deliveries, mails, _m.id == _d.mail_id)
        .where(_d.state != "sent")
        .order_by(_m.id.desc())
    )
    return [dict(row) for row in connection.execute(query).mappings()]
