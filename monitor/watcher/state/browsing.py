"""What the console looks up in the state. Every answer is bounded, and found by an index."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, Select, case, func, select

from monitor.common.clock import DAY
from monitor.watcher.alerts.records import Finding
from monitor.watcher.records import RUN, SESSION, Attempt, Job
from monitor.watcher.state.decisions import FINDING_COLUMNS, finding_from
from monitor.watcher.state.ledger import ATTEMPT, ATTEMPTS, JOB, JOBS
from monitor.watcher.state.store import chunks
from monitor.watcher.state.tables import (
    UNFINISHED,
    attempts,
    deliveries,
    findings,
    jobs,
    mails,
    notices,
)

_a, _j, _f = attempts.c, jobs.c, findings.c
_MOST_KIN = 500


class Span(NamedTuple):
    """An attempt, as far as a timeline needs it."""

    id: int
    job_id: int
    kind: str
    status: str
    began_at: float | None
    at: float


def attempt_by_id(connection: Connection, attempt_id: int) -> Attempt | None:
    return next(iter(_attempts(connection, ATTEMPTS.where(_a.id == attempt_id))), None)


def attempts_numbered(
    connection: Connection, numbers: Collection[int], repository: str | None = None
) -> list[Attempt]:
    """Of sessions and of plan instances. Those of one number come oldest first."""
    query = ATTEMPTS if repository is None else ATTEMPTS.where(_a.repository == repository)
    return [
        attempt
        for chunk in chunks(numbers)
        for attempt in _attempts(connection, query.where(_a.number.in_(chunk)).order_by(_a.id))
    ]


def attempts_of_job(connection: Connection, job_id: int, most: int) -> list[Attempt]:
    """The newest first."""
    query = ATTEMPTS.where(_a.job_id == job_id).order_by(_a.at.desc()).limit(most)
    return sorted(_attempts(connection, query), key=lambda a: a.order, reverse=True)


def unfinished(connection: Connection, repositories: Collection[str], most: int) -> list[Attempt]:
    """Plan runs and then sessions, the newest first: rows that a crash left running come last."""
    query = ATTEMPTS.where(UNFINISHED, _a.repository.in_(repositories))
    return _attempts(connection, query.order_by(_a.kind, _a.at.desc()).limit(most))


def started_by(connection: Connection, repository: str, a: Attempt, now: float) -> list[Attempt]:
    """The sessions that a session called, or those known to be a plan run's."""
    own = (_a.instance == a.number) & (_a.plan_run == a.run)
    began = a.began_at or a.at
    # A row that a crash has left running would otherwise span the whole ledger.
    during = _a.at.between(began - 2, min(a.at if a.finished else now, began + 3 * DAY) + 2)
    query = ATTEMPTS.where(during, own if a.kind == RUN else _a.parent == a.number)
    query = query.where(_a.repository == repository, _a.kind == SESSION)
    found = _attempts(connection, query.limit(_MOST_KIN))
    return sorted(found, key=lambda child: (child.began_at or child.at, child.number))


def spans(connection: Connection, start: float, end: float, most: int) -> list[Span]:
    """What ended in a period, the latest first."""
    query = select(*(_a[name] for name in Span._fields)).where(
        _a.at.between(start, end), _a.status.in_(["D", "M", "E"])
    )
    return list(map(Span._make, connection.execute(query.order_by(_a.at.desc()).limit(most)).all()))


def jobs_by_id(connection: Connection, ids: Collection[int]) -> dict[int, Job]:
    queries = (JOBS.where(_j.id.in_(chunk)) for chunk in chunks(ids))
    return {job.id: job for query in queries for job in _jobs(connection, query)}


def find_jobs(connection: Connection, words: str, most: int) -> list[Job]:
    """Those that last failed, and then the most recent."""
    query = JOBS.where(_j.kind.in_([SESSION, RUN]))
    searched = _j.name + " " + _j.context + " " + _j.entity + " " + _j.repository
    for word in words.split():
        query = query.where(searched.icontains(word, autoescape=True))
    order = case((_j.last_status == "E", 0), else_=1), func.coalesce(_j.last_at, 0).desc()
    return _jobs(connection, query.order_by(*order).limit(most))


def findings_of_alert(connection: Connection, alert_id: int, most: int) -> list[Finding]:
    """The newest first."""
    query = select(*FINDING_COLUMNS).where(_f.alert_id == alert_id).order_by(_f.id.desc())
    return [finding_from(row) for row in connection.execute(query.limit(most))]


def findings_of_attempt(connection: Connection, attempt_id: int) -> list[Finding]:
    query = select(*FINDING_COLUMNS).where(_f.attempt_id == attempt_id).order_by(_f.id)
    return [finding_from(row) for row in connection.execute(query)]


def packed_message(connection: Connection, finding_id: int) -> bytes:
    return connection.scalar(select(_f.message).where(_f.id == finding_id)) or b""


def deliveries_of(connection: Connection, finding_ids: Collection[int]) -> Sequence[Any]:
    """Who was sent a mail that names one of these findings, and how that went."""
    d, m = deliveries.c, mails.c
    named_in = select(notices.c.mail_id).where(notices.c.finding_id.in_(finding_ids))
    query = (
        select(m.receiver, m.subject, m.made_at, d.recipient, d.state, d.error)
        .join_from(deliveries, mails, m.id == d.mail_id)
        .where(m.id.in_(named_in))
    )
    return connection.execute(query.order_by(m.id.desc()).limit(_MOST_KIN)).all()


def _attempts(connection: Connection, query: Select[Any]) -> list[Attempt]:
    rows: Iterable[Sequence[Any]] = connection.execute(query)
    return [ATTEMPT.load(row) for row in rows]


def _jobs(connection: Connection, query: Select[Any]) -> list[Job]:
    rows: Iterable[Sequence[Any]] = connection.execute(query)
    return [JOB.load(row) for row in rows]
