"""A night's deadlines as Now, the night's page and the status page list them."""

from collections.abc import Collection
from dataclasses import dataclass

from sqlalchemy import Connection

from monitor.watcher.forecast.outlook import DeadlineOutlook, Standing
from monitor.watcher.records import JobKey
from monitor.watcher.state.lookups import deadlines
from monitor.watcher.state.lookups.periods import Period
from monitor.watcher.web.backend import Backend
from monitor.watcher.web.nights import Night


@dataclass(frozen=True)
class DeadlineEntry:
    job: JobKey
    outlook: DeadlineOutlook
    is_stale: bool
    """It was on course when last worked out, but the watcher cannot say that it still is."""

    @property
    def standing(self) -> Standing:
        return Standing.UNKNOWN if self.is_stale else self.outlook.standing


@dataclass(frozen=True)
class DeadlineList:
    entries: list[DeadlineEntry]
    counts: dict[Standing, int]
    """Of all, not only of the entries."""

    @property
    def total(self) -> int:
        return sum(self.counts.values())


def deadline_period(connection: Connection, night: Night, now: float) -> Period:
    """The present night also shows a later deadline, if that is already at risk."""
    start, end = night.period
    later = deadlines.last_deadline_at_risk(connection, end) if start <= now < end else None
    return Period(start, later or end)


def deadline_list(
    backend: Backend,
    connection: Connection,
    period: Period,
    most: int,
    skipped: int = 0,
    rules: Collection[str] | None = None,
) -> DeadlineList:
    now, health = backend.clock(), backend.health

    def is_stale(job: JobKey, outlook: DeadlineOutlook) -> bool:
        repository = health.repositories.get(job.repository)
        is_blind = health.fault or (repository and repository.error)
        return outlook.standing is Standing.ON_COURSE and bool(is_blind or outlook.due_at < now)

    found = deadlines.urgent_deadlines(connection, period, most, skipped, rules)
    entries = [DeadlineEntry(job, outlook, is_stale(job, outlook)) for job, outlook in found]
    counts = deadlines.deadline_counts(connection, period, rules)
    on_course = counts.get(Standing.ON_COURSE, 0)
    if health.fault or any(its.error for its in health.repositories.values()):
        # Of those that are left out, any may be in the repository that cannot be read.
        vouched_for = sum(entry.standing is Standing.ON_COURSE for entry in entries)
    else:
        vouched_for = on_course - sum(entry.is_stale for entry in entries)
    counts[Standing.UNKNOWN] = counts.get(Standing.UNKNOWN, 0) + on_course - vouched_for
    counts[Standing.ON_COURSE] = vouched_for
    return DeadlineList(entries, {standing: n for standing, n in counts.items() if n > 0})
