"""Decides which jobs have metrics of their own when there are more than `http.max_jobs`.

A name that has run once must not displace another that has just run, or a stream of one-off
names would still give Prometheus a series for each.
"""

import threading
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass

from sqlalchemy import Connection

from monitor.common.clock import DAY, HOUR
from monitor.watcher.records import Job
from monitor.watcher.state import job_series
from monitor.watcher.state.job_series import JobWithSeries, OtherJobs
from monitor.watcher.state.store import Store

_ONE_OFF_IS_IDLE_AFTER = DAY + 2 * HOUR
_JOB_IS_IDLE_AFTER = 8 * DAY


@dataclass(frozen=True)
class Assignment:
    """The jobs that have series, and the totals of those that have none."""

    own: list[JobWithSeries]
    others: list[OtherJobs]


class SeriesLimit:
    """Gives out series at each scrape. It writes to the state only when something changes."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._lock = threading.Lock()

    def assignment(self, repositories: Collection[str], most: int, now: float) -> Assignment:
        with self._lock:
            with self._store.reading() as connection:
                found = _read(connection, repositories)
                if len(found.own) <= most and not any(its.how_many for its in found.others):
                    return found
                losing, gaining = _moves(connection, found, repositories, most, now)
            if not (losing or gaining) and all(its.series_id for its in found.others):
                return found
            with self._store.editing() as connection:
                job_series.reassign(connection, repositories, losing, gaining)
                return _read(connection, repositories)


def _read(connection: Connection, repositories: Collection[str]) -> Assignment:
    return Assignment(
        job_series.jobs_with_series(connection, repositories),
        job_series.other_jobs(connection, repositories),
    )


def _moves(
    connection: Connection, found: Assignment, repositories: Collection[str], most: int, now: float
) -> tuple[list[Job], list[Job]]:
    """The jobs that lose their series, and those that gain one."""
    # Entities share their labels, so they lose them together: a counter must not fall.
    by_labels: dict[object, list[Job]] = defaultdict(list)
    for job in (its.job for its in found.own):
        by_labels[job.repository, job.kind, job.name, job.context].append(job)

    def weakness(jobs: list[Job]) -> tuple[bool, bool, float]:
        silence = now - max(job.last_at or 0 for job in jobs)
        is_one_off = not any(map(_recurs, jobs))
        is_idle = silence > (_ONE_OFF_IS_IDLE_AFTER if is_one_off else _JOB_IS_IDLE_AFTER)
        return is_idle, is_one_off, silence

    holders = sorted(((weakness(jobs), jobs) for jobs in by_labels.values()), key=lambda h: h[0])
    room = most - len(found.own)
    losing: list[Job] = []
    while room < 0:
        losing += (jobs := holders.pop()[1])
        room += len(jobs)
    if not holders and not room:
        return losing, []

    may_displace = any(is_idle or is_one_off for (is_idle, is_one_off, _), _ in holders)
    needs_to_recur = not room and not any(is_idle for (is_idle, _, _), _ in holders)
    active = []
    if room or may_displace:
        active = job_series.jobs_without_series(
            connection, repositories, most, active_since=now - DAY, recurring=needs_to_recur
        )
    gaining: dict[int, Job] = {}
    for job in active:
        if not room:
            is_idle, is_one_off, _ = holders[-1][0] if holders else (False, False, 0)
            if not (is_idle or (is_one_off and _recurs(job))):
                break
            losing += (jobs := holders.pop()[1])
            room += len(jobs)
        gaining[job.id] = job
        room -= 1
    if room and not losing:
        idle = job_series.jobs_without_series(connection, repositories, most)
        gaining |= {job.id: job for job in [j for j in idle if j.id not in gaining][:room]}
    return losing, list(gaining.values())


def _recurs(job: Job) -> bool:
    return job.done + job.warning + job.failed > 1
