"""Totals and counts over the state, for the metrics."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, func, select

from monitor.watcher.records import RUN, SESSION, Job
from monitor.watcher.state.ledger import JOB, JOBS
from monitor.watcher.state.tables import UNFINISHED, alerts, attempts, findings, jobs

TOTALS = ("done", "warning", "failed", "inserts", "updates", "deletes", "errors")

_j, _a = jobs.c, attempts.c


class Unfinished(NamedTuple):
    repository: str
    kind: str
    status: str
    how_many: int
    oldest: float


def first_jobs(connection: Connection, repositories: Collection[str], most: int) -> list[Job]:
    """Jobs in the order of their discovery, so that the same ones always come first."""
    query = JOBS.where((_j.repository + "").in_(repositories), _j.kind.in_([SESSION, RUN]))
    rows: Iterable[Sequence[Any]] = connection.execute(query.order_by(_j.id).limit(most)).all()
    return [JOB.load(row) for row in rows]


def later_totals(connection: Connection, repository: str, kind: str, after: int) -> list[int]:
    """How many jobs were discovered after this one, the first one's id, and their TOTALS."""
    query = select(func.count(), func.min(_j.id), *(func.sum(_j[name]) for name in TOTALS))
    ours = _j.id > after, _j.repository + "" == repository, _j.kind == kind, ~_j.placeholder
    return [int(value or 0) for value in connection.execute(query.where(*ours)).one()]


def unfinished(connection: Connection) -> list[Unfinished]:
    groups = _a.repository, _a.kind, _a.status
    query = select(*groups, func.count(), func.min(_a.at)).where(UNFINISHED).group_by(*groups)
    return list(map(Unfinished._make, connection.execute(query)))


def open_alert_counts(connection: Connection) -> dict[tuple[str, str, bool], int]:
    """By repository, severity and whether they are acknowledged."""
    groups = alerts.c.repository, findings.c.severity, alerts.c.acknowledged_at.is_not(None)
    query = (
        select(*groups, func.count())
        .join_from(alerts, findings, findings.c.id == alerts.c.lead_id)
        .where(alerts.c.closed_at.is_(None))
        .group_by(*groups)
    )
    return {(row[0], row[1], bool(row[2])): row[3] for row in connection.execute(query)}
