"""Takes a reading into the ledger: what is new, what more to fetch about it, and the commit."""

import logging
from collections.abc import Collection, Mapping
from typing import Any

from monitor.common.codes import Status
from monitor.watcher.evaluation.evaluator import Evaluator
from monitor.watcher.records import RUN, SESSION, Attempt
from monitor.watcher.rules.registry import RuleSet
from monitor.watcher.settings.match import Labels
from monitor.watcher.sources.odi import ancestry
from monitor.watcher.sources.odi.changes import compare
from monitor.watcher.sources.odi.failures import Failures
from monitor.watcher.sources.odi.poll import Poll, Reading
from monitor.watcher.sources.odi.reader import Reader, Unreadable
from monitor.watcher.sources.odi.rows import attempt_from, instant
from monitor.watcher.state.ledger import Changes, Ledger
from monitor.watcher.state.store import read_mark

log = logging.getLogger(__name__)

_FEW = 100


class Intake:
    def __init__(
        self,
        reader: Reader,
        ledger: Ledger,
        evaluator: Evaluator,
        rule_set: RuleSet,
        failures: Failures,
    ) -> None:
        self._reader = reader
        self._ledger = ledger
        self._evaluator = evaluator
        self._rule_set = rule_set
        self._failures = failures
        with ledger.store.reading() as connection:
            self.started: float = read_mark(connection, ledger.repository, "started")

    def changes(
        self, poll: Poll, reading: Reading, horizon: float, silent_before: float | None, now: float
    ) -> Changes:
        """`horizon` is where the ledger's history begins. `silent_before` is for a first read."""
        zone = self._reader.settings.timezone
        rows = [attempt_from(poll.kind, row, zone, now) for row in reading.rows]
        entries = [e for e in self._ledger.entries(poll.kind, reading.numbers) if e.current]
        changes = compare(rows, entries, now)
        for row in changes.unknown:
            dated = row.ended_at or row.began_at or instant(row.created, zone, now)
            if row.succeeded and row.number <= poll.mark and (dated or 0) < horizon:
                continue
            if silent_before and row.finished and (dated or 0) < silent_before:
                row.silent, row.at = True, dated or horizon
            changes.new.append(row)
        if poll.kind == RUN:
            ended = [run for run in changes.finished if run.at >= horizon]
            changes.new += self.stand_ins(ended, horizon, now)
        return changes

    def stand_ins(self, runs: Collection[Attempt], horizon: float, now: float) -> list[Attempt]:
        """Deleted sessions of these runs whose end the ledger has not seen."""
        found = [a for a in ancestry.stand_ins(self._reader, runs, now) if a.at >= horizon]
        if not found:
            return []
        under_way = {(run.number, run.run) for run in runs if (run.began_at or 0) < self.started}
        for a in found:
            a.silent |= a.at < self.started and (a.instance, a.plan_run) in under_way
        known: dict[int, list[Attempt]] = {}
        for entry in self._ledger.entries(SESSION, {a.number for a in found}):
            known.setdefault(entry.number, []).append(entry)
        return [a for a in found if not any(_is_same(a, e) for e in known.get(a.number, ()))]

    def commit(self, changes: Changes, marks: Mapping[str, Any], now: float) -> None:
        self.add_detail([*changes.advanced, *changes.new])
        self._evaluator.record(changes, marks, now)

    def add_detail(self, attempts: list[Attempt]) -> None:
        rule_set, repository = self._rule_set, self._ledger.repository
        failed = [a for a in attempts if a.status == Status.ERROR and not a.silent]
        # Any mail is better for naming the plan, but a long catch-up asks only where it must.
        if rule_set.needs_plans or len(attempts) <= _FEW:
            unplaced = attempts
        else:
            unplaced = failed + [a for a in attempts if not a.finished]
        sessions = [a for a in unplaced if a.kind == SESSION and a.current]
        try:
            ancestry.place(self._reader, sessions)
        except Unreadable as error:
            if rule_set.needs_plans:
                raise
            log.warning("Could not read the plans of sessions in %s: %s", repository, error)
        if rule_set.needs_steps:
            wanted = [
                a
                for a in attempts
                if a.succeeded
                and a.current
                and not a.silent
                and any(rule.needs_steps for rule in rule_set.rules_for(Labels.of(repository, a)))
            ]
            ancestry.add_steps(self._reader, wanted)
            failed += [a for a in wanted if any(s.status == Status.ERROR for s in a.steps or ())]
        if not failed:
            return
        # The alert must not depend on its detail: one more try on a new connection, then without.
        for _ in range(2):
            try:
                self._failures.explain(failed)
                return
            except Unreadable as error:
                log.warning("Could not read error text in %s: %s", repository, error)


def _is_same(stand_in: Attempt, entry: Attempt) -> bool:
    if not entry.finished:
        return False
    if entry.instance is not None:
        return (entry.instance, entry.plan_run) == (stand_in.instance, stand_in.plan_run)
    return entry.at >= (stand_in.began_at or stand_in.at) - 1
