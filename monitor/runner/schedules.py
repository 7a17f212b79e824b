"""Decides which scheduled plans are due. The journal sees to it that each time fires once."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import dataclass

from sqlalchemy import Connection, delete, select, update

from monitor.runner.definitions.catalog import Catalog
from monitor.runner.definitions.plans import Plan, Schedule
from monitor.runner.journal import tables
from monitor.runner.journal.records import RunRequest
from monitor.runner.journal.store import Journal, insert_for

_table = tables.schedule


@dataclass(frozen=True)
class DueRun:
    plan: Plan
    start: RunRequest
    key: str
    instant: float
    may_overlap: bool

    def claim(self, connection: Connection) -> bool:
        """Takes the time for this agent, unless another has, or the plan is in its own way."""
        connection.execute(select(tables.counter).with_for_update())
        run = tables.run.c
        same = (run.load_plan_name == self.plan.name) & (run.context_code == self.start.context)
        running = select(run.i_lp_inst).where(tables.UNFINISHED_RUN, same)
        if not self.may_overlap and connection.scalar(running.limit(1)):
            return False
        open_still = (_table.c.schedule_key == self.key) & (_table.c.settled_until < self.instant)
        settle = update(_table).where(open_still).values(settled_until=self.instant)
        return bool(connection.execute(settle).rowcount)


class Timetable:
    def __init__(self, journal: Journal, default_context: str) -> None:
        self._journal, self._context = journal, default_context
        self._up_since = journal.clock()
        self._entries: dict[str, tuple[Plan, Schedule]] = {}
        self._quiet_until: dict[str, float] = {}

    def __len__(self) -> int:
        return len(self._entries)

    def use(self, catalog: Catalog) -> None:
        """A schedule that is new, or enabled again, has missed nothing."""
        written = {_key(p, s): (p, s) for p in catalog.plans.values() for s in p.schedule}
        entries = {key: entry for key, entry in written.items() if entry[1].enabled}
        with self._journal.writing() as connection:
            for key in (self._entries.keys() | written.keys()) - entries.keys():
                connection.execute(delete(_table).where(_table.c.schedule_key == key))
            if entries:
                now = self._journal.clock()
                add = insert_for(connection.dialect.name, _table).on_conflict_do_nothing()
                connection.execute(
                    add, [{"schedule_key": k, "settled_until": now} for k in entries]
                )
        self._entries, self._quiet_until = entries, {}

    def due(self) -> Iterator[DueRun]:
        now = self._journal.clock()
        keys = [key for key in self._entries if self._quiet_until.get(key, 0) <= now]
        if not keys:
            return
        with self._journal.reading() as connection:
            settled = {r.schedule_key: r.settled_until for r in connection.execute(select(_table))}
        for key in filter(settled.__contains__, keys):
            if due := self._next(key, settled[key], now):
                yield due

    def _next(self, key: str, settled: float, now: float) -> DueRun | None:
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
        start = RunRequest(schedule.variables, context, schedule.agent, self._journal.date(instant))
        return DueRun(plan, start, key, instant, may_overlap)


def _key(plan: Plan, schedule: Schedule) -> str:
    details = json.dumps([schedule.context, schedule.variables], sort_keys=True)
    digest = hashlib.sha256(details.encode()).hexdigest()[:8]
    return f"{plan.name} | {schedule.cron.expression} | {digest}"
