"""Counts a repository's sessions for the summary."""

from typing import NamedTuple

from sqlalchemy import Connection, func, select

from monitor.common.codes import SUCCEEDED, Status
from monitor.watcher.records import SESSION
from monitor.watcher.state.tables import UNFINISHED, attempts


class SessionCounts(NamedTuple):
    """The sessions of a period, by how they ended."""

    succeeded: int
    failed: int
    unfinished: int
    rows: int
    """Inserted or updated by the successes."""


def count_sessions(connection: Connection, repository: str, since: float) -> SessionCounts:
    """Those that have ended since that time, and all that are unfinished."""
    a = attempts.c
    ours = a.repository == repository, a.kind == SESSION
    totals = func.count().label("sessions"), func.sum(a.inserts + a.updates).label("rows")
    query = select(a.status, *totals).where(*ours, a.at >= since).group_by(a.status)
    by_status = connection.execute(query).all()
    return SessionCounts(
        succeeded=sum(its.sessions for its in by_status if its.status in SUCCEEDED),
        failed=sum(its.sessions for its in by_status if its.status == Status.ERROR),
        unfinished=connection.execute(select(func.count()).where(*ours, UNFINISHED)).scalar_one(),
        rows=sum(int(its.rows) for its in by_status if its.status in SUCCEEDED),
    )
