"""Lets one repository's history happen again, second by second, skipping the quiet ones.

Nearly every attempt passes every rule. Those wait, and reach the ledger many at a time, just
before anything looks at it. Only the others cost a transaction.
"""

import pickle
import sqlite3
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import fields, replace
from datetime import tzinfo
from functools import partial
from heapq import heappop, heappush
from itertools import count
from math import ceil, inf
from operator import attrgetter

from monitor.common.clock import HOUR, MINUTE
from monitor.common.codes import Status
from monitor.watcher.evaluation.evaluator import Evaluator
from monitor.watcher.evaluation.history import JobHistory
from monitor.watcher.evaluation.periodic import PeriodicEvaluator
from monitor.watcher.records import SESSION, Attempt, JobKey, Past
from monitor.watcher.rules.base import HISTORY_DEPTH
from monitor.watcher.rules.deadline import DeadlineRule
from monitor.watcher.settings.holidays import Holidays
from monitor.watcher.settings.match import Labels
from monitor.watcher.sources.odi import ancestry
from monitor.watcher.sources.odi.changes import compare
from monitor.watcher.sources.odi.failures import Failures
from monitor.watcher.sources.odi.intake import Intake
from monitor.watcher.sources.odi.reader import Reader
from monitor.watcher.sources.odi.source import Surroundings
from monitor.watcher.state.ledger import Changes, Ledger

_BATCH = 5000
_FOR_EVER = 10**9

_values = attrgetter(*(field.name for field in fields(Attempt)))
_as_past = attrgetter(*Past._fields)
_job_of = attrgetter("kind", "job_name", "context", "entity")


class HistorySource:
    """What ended before the clock's present is only history, as at a first start."""

    def __init__(
        self, name: str, reader: Reader, around: Surroundings, attempts: Iterable[Attempt]
    ) -> None:
        self.sessions = 0
        self._name, self._reader, self._around = name, reader, around
        self._start = start = around.clock()
        rule_set = around.rule_set
        ledger = Ledger(around.store, name)
        self._history = _History(ledger, reader.settings.timezone, around.config.holidays)
        self.evaluator = Evaluator(
            ledger, rule_set, self._history, around.batch_hold, around.config
        )
        failures = Failures(reader, around.config.mask)
        self._intake = Intake(reader, ledger, self.evaluator, rule_set, failures)
        repositories = [*around.config.repositories]
        self._periodic = PeriodicEvaluator(self.evaluator, rule_set, self._history, repositories)
        self._quiet: list[Attempt] = []
        self._running: dict[tuple[str, int, int], Attempt] = {}
        # An unfinished attempt in here is about to be overdue, and a finished one is to end.
        self._events: list[tuple[float, int, Attempt]] = []
        self._serial = count()
        periods = [r.within for r in rule_set.rules if isinstance(r, DeadlineRule) and r.within]
        self._stride = min([HOUR, *periods])
        self._tidy_every = MINUTE if any(r.remind_every for r in rule_set.rules) else HOUR
        self.next_at = start
        self._coming = self._after_history(attempts)
        self._next = next(self._coming, None)
        # What came before the oldest row has been purged, and must not look like missed deadlines.
        oldest = _begin(self._next) if self._next and not self.evaluator.jobs else start
        self._look_at = self._tidy_at = max(start, ceil(oldest))
        self._periodic.begin(self._look_at)

    def advance(self, now: float) -> bool:
        """Let what is due happen, and say whether anyone is now owed something."""
        while self._next and _begin(self._next) <= now:
            self._expect(self._next)
            self._next = next(self._coming, None)
        due = []
        while self._events and self._events[0][0] <= now:
            due.append(heappop(self._events)[2])
        if due:
            self._happen(due, now)
        if self._look_at <= now:
            self._look_at_time(now)
        if self._tidy_at <= now:
            self.evaluator.tidy(now - self._around.config.state.keep, now)
            self._tidy_at = now + self._tidy_every
        self.next_at = min(
            self._look_at,
            self._tidy_at,
            self._events[0][0] if self._events else inf,
            ceil(_begin(self._next)) if self._next else inf,
        )
        return self._around.batch_hold.release(self._name)

    def flush(self, now: float, changes: Changes | None = None) -> None:
        changes = changes or Changes()
        changes.new[:0], self._quiet = self._quiet, []
        self._history.waiting.clear()
        if changes:
            self.evaluator.record(changes, {}, now)

    def _after_history(self, attempts: Iterable[Attempt]) -> Iterator[Attempt]:
        for batch in _sorted_on_disk(attempts, key=self._turn):
            for attempt in batch:
                attempt.silent = attempt.finished and attempt.at < self._start
            self._intake.add_detail(batch)
            self._quiet += [attempt for attempt in batch if attempt.silent]
            self.flush(self._around.clock())
            yield from (attempt for attempt in batch if not attempt.silent)

    def _turn(self, attempt: Attempt) -> float:
        return -inf if attempt.finished and attempt.at < self._start else _begin(attempt)

    def _expect(self, attempt: Attempt) -> None:
        """Queue its end, and before that each moment at which a rule loses patience with it."""
        self.sessions += attempt.kind == SESSION
        self._identify(attempt)
        began, rule_set = _begin(attempt), self._around.rule_set
        # The watcher sees an end before it looks at the time.
        length = ceil(attempt.at - began) - 1 if attempt.finished else _FOR_EVER
        running = None
        for rule in rule_set.rules_for(Labels.of(self._name, attempt)):
            if rule.outlasts(attempt, length, self._history):
                running = running or self._while_running(attempt)
                outlasts = partial(rule.outlasts, attempt, history=self._history)
                seconds = bisect_left(range(length), True, key=outlasts)
                at = max(ceil(began + seconds), self._start)
                if not attempt.finished or at < attempt.at:
                    heappush(self._events, (at, next(self._serial), running))
        if attempt.finished:
            at = max(ceil(attempt.at), self._start)
            heappush(self._events, (at, next(self._serial), attempt))

    def _identify(self, attempt: Attempt) -> Attempt:
        job = self.evaluator.jobs.get(JobKey(self._name, *_job_of(attempt)))
        attempt.job_id = job.id if job else 0
        return attempt

    def _while_running(self, attempt: Attempt) -> Attempt:
        if not attempt.finished:
            return attempt
        if attempt.kind == SESSION and attempt.current:
            ancestry.place(self._reader, [attempt])
        return replace(
            attempt,
            status=Status.RUNNING,
            at=_begin(attempt),
            ended_at=None,
            end_stamp=None,
            duration=None,
            steps=None,
            error=None,
        )

    def _happen(self, due: Sequence[Attempt], now: float) -> None:
        changes = Changes()
        for attempt in due:
            row = attempt.kind, attempt.number, attempt.run
            if not attempt.finished:
                self._look_at = now
                if row not in self._running:
                    self._running[row] = attempt
                    changes.new.append(attempt)
            elif running := self._running.pop(row, None):
                changes.advanced += compare([attempt], [running], now).advanced
            elif not changes and self.evaluator.is_routine(self._identify(attempt)):
                attempt.silent = True
                self._quiet.append(attempt)
                self._history.waiting[_job_of(attempt)].append(Past._make(_as_past(attempt)))
            else:
                changes.new.append(attempt)
        if changes:
            self.evaluator.unfinished_ids = {attempt.id for attempt in self._running.values()}
            self.flush(now, changes)

    def _look_at_time(self, now: float) -> None:
        self.flush(now)
        keeper = self._periodic
        keeper.advance(keeper.overdue(self._running.values(), _never, now), now, now)
        # The next look is when something would first be overdue, were nothing to succeed.
        self._look_at = now + self._stride
        while found := keeper.overdue((), _never, self._look_at - 0.5):
            self._look_at = max(ceil(min(overdue.at for _, overdue in found)), now + 1)
            if self._look_at == now + 1:
                break


class _History(JobHistory):
    """Counts in the attempts that have not reached the ledger yet."""

    def __init__(self, ledger: Ledger, zone: tzinfo, holidays: Holidays) -> None:
        super().__init__(ledger, zone, holidays)
        self.waiting: dict[tuple[str, ...], list[Past]] = defaultdict(list)

    def before(self, attempt: Attempt) -> Sequence[Past]:
        stored = super().before(attempt) if attempt.job_id else ()
        waiting = self.waiting.get(_job_of(attempt))
        return [*stored, *waiting][-HISTORY_DEPTH:] if waiting else stored


def _begin(attempt: Attempt) -> float:
    return min(attempt.began_at or attempt.at, attempt.at)


def _never(attempt: Attempt) -> bool:
    """No heartbeat of the past is on record, so a dead runner shows as the error that it left."""
    return False


def _sorted_on_disk(
    attempts: Iterable[Attempt], key: Callable[[Attempt], float]
) -> Iterator[list[Attempt]]:
    """In batches, as a large site's history does not fit in memory."""
    with closing(sqlite3.connect("")) as spool:
        spool.execute("create table spool (turn real, attempt blob)")
        rows = ((key(attempt), pickle.dumps(_values(attempt))) for attempt in attempts)
        spool.executemany("insert into spool values (?, ?)", rows)
        ordered = spool.execute("select attempt from spool order by turn")
        while batch := ordered.fetchmany(_BATCH):
            yield [Attempt(*pickle.loads(values)) for (values,) in batch]
