"""Decides which scheduled plans are due. The journal sees to it that each time fires once."""

import hashlib
import json
from dataclasses import dataclass

from sqlalchemy import Connection

from monitor.runner.definitions.catalog import Catalog
from monitor.runner.definitions.plans import Plan, PlanSchedule
from monitor.runner.journal.records import RunRequest
from monitor.runner.journal.schedules import (
    ScheduleKey,
    claim_time,
    register_schedules,
    settled_times,
)
from monitor.runner.journal.store import Journal


@dataclass(frozen=True)
class DueRun:
    """A time of a schedule that has come, and that no agent had served when it was read."""

    plan: Plan
    request: RunRequest
    key: ScheduleKey
    instant: float
    may_overlap: bool

    def claim(self, connection: Connection) -> bool:
        context = None if self.may_overlap else self.request.context
        return claim_time(connection, self.key, self.instant, unless_running_in=context)


class Timetable:
    """One agent's enabled schedules. It reads the journal only when one of them may be due."""

    def __init__(self, journal: Journal, default_context: str) -> None:
        self._journal, self._context = journal, default_context
        self._up_since = journal.clock()
        self._entries: dict[ScheduleKey, tuple[Plan, PlanSchedule]] = {}
        self._quiet_until: dict[ScheduleKey, float] = {}

    def __len__(self) -> int:
        return len(self._entries)

    def use(self, catalog: Catalog) -> None:
        """A schedule that is new, or enabled again, has missed nothing."""
        written = {_key(p, s): (p, s) for p in catalog.plans.values() for s in p.schedule}
        enabled = {key: schedule.enabled for key, (_, schedule) in written.items()}
        plans = catalog.plans.keys() | {key.plan for key in self._entries}
        register_schedules(self._journal, plans, enabled)
        self._entries = {key: entry for key, entry in written.items() if enabled[key]}
        self._quiet_until = {}

    def due(self) -> tuple[list[DueRun], list[str]]:
        """The runs to start, and the plans whose schedule another agent has since replaced."""
        now = self._journal.clock()
        keys = [key for key in self._entries if self._quiet_until.get(key, 0) <= now]
        settled = settled_times(self._journal) if keys else {}
        runs = (self._next(key, settled[key], now) for key in keys if key in settled)
        return [run for run in runs if run], [key.plan for key in keys if key not in settled]

    def _next(self, key: ScheduleKey, settled: float, now: float) -> DueRun | None:
        plan, schedule = self._entries[key]
        cron, zone = schedule.cron, self._journal.repository.timezone
        if schedule.missed == "skip":
            settled = max(settled, self._up_since)
        instant = self._quiet_until[key] = cron.after(settled, zone)
        if instant > now:
            return None
        is_behind = instant < self._up_since or cron.after(instant, zone) <= now
        if is_behind and schedule.missed != "all":
            instant = cron.before(now + 0.001, zone)
        # A plan with a concurrency limit has said what is to happen. Catching up goes one by one.
        is_catching_up = is_behind and schedule.missed == "all"
        may_overlap = (schedule.overlap or plan.concurrency is not None) and not is_catching_up
        context = schedule.context or self._context
        request = RunRequest(
            schedule.variables, context, schedule.agent, self._journal.date(instant)
        )
        return DueRun(plan, request, key, instant, may_overlap)


def _key(plan: Plan, schedule: PlanSchedule) -> ScheduleKey:
    details = json.dumps([schedule.context, schedule.variables], sort_keys=True)
    digest = hashlib.sha256(details.encode()).hexdigest()[:8]
    return ScheduleKey(plan.name, schedule.cron.expression, digest)
