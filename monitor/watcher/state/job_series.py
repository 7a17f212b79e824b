"""Which jobs have metrics of their own, and the totals of the others.

The counters of "(other)" must neither fall nor jump when a job gets or loses a series, or is
forgotten. So each such move is balanced by a stored correction.
"""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from operator import add, attrgetter, sub
from typing import Any

from sqlalchemy import Connection, delete, exists, func, select

from monitor.common.rows import insert
from monitor.watcher.records import RUN, SESSION, Job
from monitor.watcher.state.ledger import JOB, JOBS
from monitor.watcher.state.store import Ids, chunks, read_mark, write_mark
from monitor.watcher.state.tables import job_series, jobs

TOTALS = ("done", "warning", "failed", "inserts", "updates", "deletes", "errors")
NO_TOTALS = (0,) * len(TOTALS)

totals_of = attrgetter(*TOTALS)

_MARK = "other jobs"
_j, _s = jobs.c, job_series.c
_WITH_SERIES = job_series.join(jobs, _j.id == _s.job_id)
# One of these changes whenever a job's metrics do.
_VERSIONS = select(
    _j.id,
    _s.id,
    _j.repository,
    _j.done + _j.warning + _j.failed,
    _j.last_at,
    _j.last_number,
    _j.last_success_at,
).select_from(_WITH_SERIES)
_WITHOUT_SERIES = ~exists().where(_s.job_id == _j.id), ~_j.placeholder


@dataclass(slots=True)
class JobWithSeries:
    """A job that has metrics of its own."""

    job: Job
    series_id: int
    """It rises with each series that is given out."""
    totals: tuple[int, ...]
    """Without what has been counted under "(other)"."""


@dataclass(slots=True)
class OtherJobs:
    """The jobs of one kind in one repository that have no series."""

    repository: str
    kind: str
    how_many: int
    series_id: int | None
    """None until `reassign` has noted all of these jobs as counted."""
    totals: tuple[int, ...]


class JobsWithSeries:
    """Reads the jobs that have series. Few change between two scrapes, so the rest are kept."""

    def __init__(self) -> None:
        self._kept: dict[tuple[object, ...], JobWithSeries] = {}

    def read(self, connection: Connection, repositories: Collection[str]) -> list[JobWithSeries]:
        versions = list(map(tuple, connection.execute(_VERSIONS).all()))
        changed = {job_id: (job_id, *rest) for job_id, *rest in set(versions) - self._kept.keys()}
        query = select(_s.id, _s.uncounted, *JOB.columns).select_from(_WITH_SERIES)
        for chunk in chunks(changed):
            for series_id, uncounted, *values in connection.execute(query.where(_j.id.in_(chunk))):
                job = JOB.load(values)
                totals = tuple(map(sub, totals_of(job), uncounted or NO_TOTALS))
                self._kept[changed[job.id]] = JobWithSeries(job, series_id, totals)
        self._kept = {version: self._kept[version] for version in versions if version in self._kept}
        return [its for its in self._kept.values() if its.job.repository in repositories]


def other_jobs(connection: Connection, repositories: Collection[str]) -> list[OtherJobs]:
    found = []
    for repository in repositories:
        noted = read_mark(connection, repository, _MARK) or {}
        for kind in (SESSION, RUN):
            sums = (func.sum(_j[name]) for name in TOTALS)
            query = select(func.count(), func.max(_j.id), *sums).where(*_others(repository, kind))
            count, highest, *totals = (int(n or 0) for n in connection.execute(query).one())
            if (its := noted.get(kind)) and highest <= its["highest"]:
                totals = list(map(add, totals, its["correction"]))
                found.append(OtherJobs(repository, kind, count, its["id"], tuple(totals)))
            elif count:
                found.append(OtherJobs(repository, kind, count, None, NO_TOTALS))
    return found


def jobs_without_series(
    connection: Connection,
    repositories: Collection[str],
    most: int,
    *,
    active_since: float | None = None,
    recurring: bool = False,
) -> list[Job]:
    """The best claims first: jobs that have run more than once, and then the first discovered."""
    recurs = _j.done + _j.warning + _j.failed > 1
    query = JOBS.where(*_WITHOUT_SERIES, _j.kind.in_([SESSION, RUN]))
    query = query.where(_j.repository.in_(repositories), *([recurs] if recurring else []))
    query = query if active_since is None else query.where(_j.last_at >= active_since)
    return list(map(JOB.load, connection.execute(query.order_by(~recurs, _j.id).limit(most))))


def reassign(
    connection: Connection,
    repositories: Collection[str],
    losing: Collection[Job],
    gaining: Collection[Job],
) -> None:
    """Take some jobs' series away and give others one. The rest are noted as counted."""
    ids = Ids(connection)
    for chunk in chunks([job.id for job in losing]):
        connection.execute(delete(job_series).where(_s.job_id.in_(chunk)))
    for repository in repositories:
        noted = read_mark(connection, repository, _MARK) or {}
        for kind in (SESSION, RUN):
            its = noted.get(kind) or {"id": None, "highest": 0, "correction": NO_TOTALS}
            lost, gained = (
                [job for job in listed if (job.repository, job.kind) == (repository, kind)]
                for listed in (losing, gaining)
            )
            counted = {job.id: totals_of(job) for job in gained if job.id <= its["highest"]}
            rows = [
                {"job_id": job.id, "id": ids("job_series"), "uncounted": counted.get(job.id)}
                for job in gained
            ]
            insert(connection, job_series, rows)
            correction = _sum([its["correction"], *counted.values()])
            correction = _sum([correction, *([-n for n in totals_of(job)] for job in lost)])
            highest = connection.scalar(select(func.max(_j.id)).where(*_others(repository, kind)))
            if highest or its["id"]:
                noted[kind] = {
                    "id": its["id"] or ids("job_series"),
                    "highest": max(highest or 0, its["highest"]),
                    "correction": correction,
                }
        if noted:
            write_mark(connection, repository, _MARK, noted)


def forget_series(connection: Connection, repository: str, job_ids: Collection[int]) -> None:
    """For jobs that are about to be deleted."""
    if noted := read_mark(connection, repository, _MARK):
        for job in map(
            JOB.load, connection.execute(JOBS.where(_j.id.in_(job_ids), *_WITHOUT_SERIES))
        ):
            if its := noted.get(job.kind):
                its["correction"] = _sum([its["correction"], totals_of(job)])
        write_mark(connection, repository, _MARK, noted)
    connection.execute(delete(job_series).where(_s.job_id.in_(job_ids)))


def _others(repository: str, kind: str) -> list[Any]:
    return [_j.repository == repository, _j.kind == kind, *_WITHOUT_SERIES]


def _sum(totals: Iterable[Iterable[int]]) -> list[int]:
    return list(map(sum, zip(*totals, strict=True)))
