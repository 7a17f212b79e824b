"""Turns one repository's batches into ledger entries, alerts and notifications."""

import logging
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from math import inf
from typing import Any

from sqlalchemy import Connection
from sqlalchemy.exc import SQLAlchemyError

from monitor.common.clock import HOUR, MINUTE, Clock
from monitor.common.codes import Status
from monitor.common.interval import Interval
from monitor.watcher.alerts.engine import FLAP_WINDOW, Decisions, Engine
from monitor.watcher.alerts.findings import finding_of, group_of, recovery_of
from monitor.watcher.alerts.silences import Silences
from monitor.watcher.evaluation.history import JobHistory
from monitor.watcher.evaluation.periodic import JUDGED, PeriodicEvaluator
from monitor.watcher.plan_runs import PlanRun
from monitor.watcher.records import RUN, SESSION, Attempt, Job, JobKey, Order
from monitor.watcher.rules.base import PASSED, SETTLED, Overdue, Rule, Verdict, Violation
from monitor.watcher.rules.registry import RuleSet
from monitor.watcher.settings.match import Labels, matches
from monitor.watcher.settings.watching import WatchSettings
from monitor.watcher.sources.base import Batch, Changes
from monitor.watcher.state.decisions import load_groups, load_rule_states, store_decisions
from monitor.watcher.state.ledger import Ledger
from monitor.watcher.state.plan_runs import save_plan_runs
from monitor.watcher.state.retention import forget_jobs
from monitor.watcher.state.silences import load_silences
from monitor.watcher.state.store import Ids

log = logging.getLogger(__name__)

_EVERY_SECOND = 0.95  # Even if the poll comes a little early.
# With thousands of unfinished sessions, the rules about time look less often.
_LOOKING_SHARE = 0.05
_LONGEST_BETWEEN_LOOKS = 10
_REMINDERS_EVERY = 30
# Ends are dated to the second and by several agents, so a cause may seem to follow its effect.
_CAUSE_MAY_END_LATER = 2.5


@dataclass(slots=True)
class Evaluation:
    """What the Evaluator made of a batch. All of it has been committed."""

    decisions: list[Decisions]
    """One for each transaction."""
    broken_rules: dict[str, str]
    """The errors of the rules that raised one, by name."""
    wants_confirmation: bool = False
    """Something seems overdue, and will be reported with the next confirmed batch."""

    @property
    def has_notifications(self) -> bool:
        return any(decisions.notices for decisions in self.decisions)


class Evaluator:
    """Runs the rules on one repository's batches, and commits the result.

    Its caches change before the commit, so discard it after any exception. Rules about time that
    have never looked answer for the time from `judge_from`. `hold` is given the id of a
    transaction's first notification before anyone else can see it.
    """

    def __init__(
        self,
        ledger: Ledger,
        rule_set: RuleSet,
        settings: WatchSettings,
        *,
        judge_from: float,
        clock: Clock,
        ticks: Clock,
        hold: Callable[[str, int], None],
    ) -> None:
        self._ledger = ledger
        self._repository = ledger.repository
        self._rule_set = rule_set
        self._settings = settings
        self._clock, self._ticks, self._hold = clock, ticks, hold
        with ledger.store.reading() as connection:
            self._jobs = {job.key: job for job in ledger.jobs(connection)}
            self._rule_states = load_rule_states(connection, ledger.repository)
        self._placeholders = [job for job in self._jobs.values() if job.placeholder]
        zone = settings.zone_of(ledger.repository)
        self._history = JobHistory(ledger, zone, settings.holidays, self._rule_states)
        self._periodic = PeriodicEvaluator(
            rule_set, self._history, [*settings.repositories], self._jobs.values(), judge_from
        )
        for kind in (SESSION, RUN):
            self._periodic.follow(Changes(new=ledger.watched(kind, failed_since=inf)))
        self._deferred = Changes()
        self._unsaved_runs: list[PlanRun] = []
        self._evaluation = Evaluation([], {})
        self._look_due = Interval(_EVERY_SECOND, ticks)
        self._judged_due = Interval(MINUTE, ticks)
        self._reminders_due = Interval(_REMINDERS_EVERY, ticks)
        self._idle_jobs_due = Interval(HOUR, ticks)
        if (ledger.checkpoint(JUDGED) or {}) != self._periodic.checkpoint[JUDGED]:
            with ledger.store.writing() as connection:
                ledger.save_checkpoint(connection, self._periodic.checkpoint)

    def evaluate(self, batch: Batch) -> Evaluation:
        """Run the rules on the attempts that have finished, then the rules about time."""
        evaluation = self._evaluation = Evaluation([], {})
        self._unsaved_runs += batch.plan_runs
        if batch.may_wait and self._defer(batch.changes):
            return evaluation
        now = self._clock()
        if batch.changes or batch.checkpoint or self._deferred or self._unsaved_runs:
            self._record(batch.changes, batch.checkpoint, now)
        if batch.read_until is not None:
            if batch.is_confirmed or self._look_due.is_due:
                evaluation.wants_confirmation = self._look_at_time(batch, batch.read_until, now)
            if self._reminders_due.restart_if_due():
                self._remind_and_forget(now - self._settings.state.keep, now)
            if self._idle_jobs_due.restart_if_due():
                self._forget_idle_jobs(now - self._settings.state.keep)
        return evaluation

    # The next three tell a replay which seconds it can skip. They change nothing.

    def finds_overdue(self, until: float, ended: Collection[int]) -> float | None:
        """The earliest `at` of what would be overdue, if by then only these ids had ended."""
        look = self._periodic.look(until, ended=ended)
        return min((overdue.at for _, overdue in look.overdue), default=None)

    def overdue_times(self, attempt: Attempt, until: int) -> list[int]:
        """For each rule that reports this attempt if it is unfinished until then: the second."""
        job = self._jobs.get(self._history.key_of(attempt))
        attempt.job_id = job.id if job else 0
        return self._periodic.overdue_times(attempt, until)

    def next_reminder_at(self) -> float:
        every = {rule.name: rule.remind_every for rule in self._rule_set.rules if rule.remind_every}
        states = self._rule_states.values() if every else ()
        due = (s.touched_at + every[s.rule] for s in states if s.is_open and s.rule in every)
        return max(min(due, default=inf), self._clock() + self._reminders_due.remaining)

    def _record(self, changes: Changes, checkpoint: Mapping[str, Any], now: float) -> None:
        finished = _in_order(changes.finished)
        violated = [a for a in finished if not a.silent and (a.error or a.status == Status.ERROR)]
        with self._transaction(checkpoint, {group_of(a) for a in violated}, now) as transaction:
            plan_runs, self._unsaved_runs = self._unsaved_runs, []
            save_plan_runs(transaction.connection, self._repository, plan_runs)
            deferred, self._deferred = self._deferred, Changes()
            routine = sorted(deferred.finished, key=lambda attempt: attempt.at)
            self._save(transaction, deferred, routine)
            for attempt in routine:
                self._count(transaction, attempt)
            self._save(transaction, changes, finished)
            self._periodic.follow(changes)
            for attempt in finished:
                if not attempt.silent:
                    self._apply_rules(transaction, attempt)
                self._count(transaction, attempt)

    def _save(self, transaction: "_Transaction", changes: Changes, finished: list[Attempt]) -> None:
        for attempt in changes.retired:
            attempt.current = False
        for attempt in changes.new:
            attempt.id = transaction.ids("attempts")
        for attempt in (*changes.new, *changes.advanced):
            attempt.job_id = transaction.job(self._jobs, self._history.key_of(attempt)).id
        changed = (*changes.retired, *changes.amended, *changes.advanced)
        self._ledger.save(transaction.connection, changed)
        self._ledger.add(transaction.connection, changes.new)
        self._history.expect(finished)

    def _count(self, transaction: "_Transaction", attempt: Attempt) -> None:
        transaction.jobs[attempt.job_id].count(attempt)
        self._history.add(attempt)

    def _defer(self, changes: Changes) -> bool:
        """Set the changes aside for the next transaction, if they raise and resolve nothing."""
        attempts = changes.advanced + changes.new
        keys = [self._history.key_of(attempt) for attempt in attempts]
        # Of two attempts of one job, the second must be judged with the first in its history.
        if len(set(keys)) < len(keys) or not all(map(self._is_routine, keys, attempts)):
            return False
        for key, attempt in zip(keys, attempts, strict=True):
            self._history.defer(key, attempt)
        self._deferred.new += changes.new
        if changes.advanced:
            self._deferred.advanced += changes.advanced
            self._periodic.follow(changes)
        return True

    def _is_routine(self, key: JobKey, attempt: Attempt) -> bool:
        if attempt.flagged or not attempt.succeeded:
            return False
        job = self._jobs.get(key)
        attempt.job_id = job.id if job else 0
        subjects = [attempt.job_id]
        if self._placeholders:
            subjects += [placeholder.id for placeholder in self._awaiting(attempt)]
        for rule in self._rule_set.rules_for(Labels.of(self._repository, attempt)):
            for subject in subjects:
                if (state := self._rule_states.get((subject, rule.name))) and state.streak:
                    return False
            if isinstance(self._verdict(rule, attempt), Violation):
                return False
        return True

    def _look_at_time(self, batch: Batch, until: float, now: float) -> bool:
        """Whether something seems overdue that only a confirmed batch can report."""
        started = self._ticks()
        look = self._periodic.look(until, batch.heartbeats)
        self._evaluation.broken_rules |= look.broken_rules
        self._history.keep_only({a.job_id for a in self._periodic.unfinished.values()})
        if not batch.is_confirmed:
            pause = (self._ticks() - started) / _LOOKING_SHARE
            self._look_due.restart(min(max(pause, _EVERY_SECOND), _LONGEST_BETWEEN_LOOKS))
            if look.overdue:
                return True
        self._periodic.advance(until)
        # Judging a quiet minute again is harmless, so that need not be written each second.
        if look.overdue or self._judged_due.restart_if_due():
            self._record_overdue(look.overdue, now)
        return False

    def _record_overdue(self, found: Sequence[tuple[Rule, Overdue]], now: float) -> None:
        attempts = [(rule, o.subject) for rule, o in found if isinstance(o.subject, Attempt)]
        groups = {group_of(attempt, rule.kind) for rule, attempt in attempts}
        with self._transaction(self._periodic.checkpoint, groups, now) as transaction:
            for rule, overdue in sorted(found, key=lambda pair: _depth_first(pair[1])):
                subject, attempt = overdue.subject, None
                if isinstance(subject, Attempt):
                    attempt = subject
                    attempt.flagged = f"{attempt.flagged}\n{rule.name}".lstrip("\n")
                    subject = self._history.key_of(attempt)
                job = self._jobs.get(subject) or self._placeholder(transaction, subject)
                self._violated(transaction, rule, job, attempt, overdue.violation, overdue.at)
            self._ledger.save(transaction.connection, {a.id: a for _, a in attempts}.values())

    def _remind_and_forget(self, horizon: float, now: float) -> None:
        """Make the reminders that are due, and drop rule states that can no longer recover."""
        rules = {rule.name: rule for rule in self._rule_set.rules}
        stale, reminders = [], []
        for key, rule_state in self._rule_states.items():
            rule = rules.get(rule_state.rule)
            has_settled = rule_state.streak == 0 and rule_state.touched_at < now - FLAP_WINDOW
            has_settled &= (rule_state.mended_at or now) < now - FLAP_WINDOW
            if rule is None or has_settled or rule_state.touched_at < horizon:
                stale.append(key)
            elif rule_state.is_open and now - rule_state.touched_at >= (rule.remind_every or inf):
                reminders.append(key)
        if stale or reminders:
            with self._transaction({}, (), now) as transaction:
                for key in stale:
                    transaction.engine.forget(key)
                for key in reminders:
                    transaction.engine.remind(key)

    def _forget_idle_jobs(self, horizon: float) -> None:
        """Names that never recur would pile up. A job that a rule waits for is kept."""
        waiting = [rule for rule in self._rule_set.rules if rule.needs_idle_jobs]
        idle = [job for job in self._jobs.values() if (job.last_at or 0) < horizon]
        awaited = {j.id for j in idle if any(r.applies_to(Labels.of_job(j)) for r in waiting)}
        if len(idle) > len(awaited):
            gone = forget_jobs(self._ledger.store, self._repository, awaited, horizon)
            self._placeholders = [job for job in self._placeholders if job.id not in gone]
            for job in idle:
                if job.id in gone:
                    del self._jobs[job.key]

    def _apply_rules(self, transaction: "_Transaction", attempt: Attempt) -> None:
        job = transaction.jobs[attempt.job_id]
        for rule in self._rule_set.rules_for(Labels.of(self._repository, attempt)):
            verdict = self._verdict(rule, attempt)
            if verdict is PASSED:
                if self._placeholders or (job.id, rule.name) in self._rule_states:
                    self._passed(transaction, rule, job, attempt)
            elif isinstance(verdict, Violation):
                self._violated(transaction, rule, job, attempt, verdict, attempt.at)
            elif verdict is SETTLED:
                transaction.engine.resolve((job.id, rule.name), None)

    def _verdict(self, rule: Rule, attempt: Attempt) -> Verdict:
        try:
            return rule.evaluate(attempt, self._history)
        except SQLAlchemyError:
            raise
        except Exception as error:
            log.debug("Rule %s is broken", rule.name, exc_info=True)
            problem = f"On {attempt.name}({attempt.number}): {error}"
            self._evaluation.broken_rules[rule.name] = problem
            return None

    def _violated(
        self,
        transaction: "_Transaction",
        rule: Rule,
        job: Job,
        attempt: Attempt | None,
        violation: Violation,
        at: float,
    ) -> None:
        finding = finding_of(violation, rule, job, attempt, at, transaction.now)
        if violation.once:
            transaction.engine.announce(finding, rule.notify)
            return
        transaction.engine.violated(
            finding, rule, unfinished=bool(attempt and not attempt.finished)
        )
        if job.last_at is not None and (job.last_at, job.last_number or 0) > finding.order[:2]:
            self._find_recovery(transaction, rule, job, finding.order)

    def _find_recovery(
        self, transaction: "_Transaction", rule: Rule, job: Job, order: Order
    ) -> None:
        """A violation found late may have been resolved by an attempt that was judged before."""
        later = self._ledger.of_job(transaction.connection, job.id, order[0], job.last_at or 0)
        for attempt in later:
            applies = rule in self._rule_set.rules_for(Labels.of(self._repository, attempt))
            if attempt.finished and applies and attempt.order > order:
                verdict = self._verdict(rule, attempt)
                if verdict is PASSED:
                    self._passed(transaction, rule, job, attempt)
                if verdict is not None:
                    return

    def _passed(self, transaction: "_Transaction", rule: Rule, job: Job, attempt: Attempt) -> None:
        for subject in (job, *self._awaiting(attempt)):
            rule_state = self._rule_states.get((subject.id, rule.name))
            if rule_state is None or rule_state.streak == 0:
                continue
            is_later = attempt.order > rule_state.order or attempt.id in rule_state.unfinished
            if is_later and not any(
                id_ in self._periodic.unfinished for id_ in rule_state.unfinished
            ):
                recovery = recovery_of(rule.name, job, attempt, transaction.now)
                transaction.engine.resolve((subject.id, rule.name), recovery)

    def _awaiting(self, attempt: Attempt) -> list[Job]:
        names = attempt.job_name, attempt.name
        return [p for p in self._placeholders if p.placeholder and matches((p.name,), *names)]

    def _placeholder(self, transaction: "_Transaction", key: JobKey) -> Job:
        job = transaction.job(self._jobs, key)
        job.placeholder = True
        self._placeholders.append(job)
        return job

    @contextmanager
    def _transaction(
        self, checkpoint: Mapping[str, Any], group_names: Collection[str], now: float
    ) -> Iterator["_Transaction"]:
        repository = self._repository
        with self._ledger.store.writing() as connection, self._history.using(connection):
            ids = Ids(connection)
            groups = load_groups(connection, repository, group_names, now)
            silences = (
                Silences(load_silences(connection, now), self._settings) if group_names else None
            )
            engine = Engine(self._rule_states, groups, ids, now, silences)
            transaction = _Transaction(connection, ids, engine, now)
            yield transaction
            self._ledger.save_jobs(connection, transaction.jobs.values())
            store_decisions(connection, repository, engine.decisions, self._rule_states, now)
            self._ledger.save_checkpoint(connection, checkpoint)
            if engine.decisions.notices:
                self._hold(repository, engine.decisions.notices[0].id)
        self._evaluation.decisions.append(engine.decisions)


class _Transaction:
    """One write to the state: its connection, its alert engine and the jobs that it touches."""

    def __init__(self, connection: Connection, ids: Ids, engine: Engine, now: float) -> None:
        self.connection = connection
        self.ids = ids
        self.engine = engine
        self.now = now
        self.jobs: dict[int, Job] = {}

    def job(self, known: dict[JobKey, Job], key: JobKey) -> Job:
        """The job with this key, which will be saved at the commit."""
        if (job := known.get(key)) is None:
            job = known[key] = Job(self.ids("jobs"), *key)
        job.placeholder = False
        self.jobs[job.id] = job
        return job


def _in_order(finished: Iterable[Attempt]) -> list[Attempt]:
    """By their ends, but within the same moment a cause comes before what it brought down."""
    attempts = list(finished)
    failed = [a for a in attempts if a.status == Status.ERROR and not a.silent]
    sizes = Counter(map(group_of, failed))
    parents = {number for attempt in failed for number in attempt.ancestors}
    consequences = {
        id(a)
        for a in failed
        if sizes[group_of(a)] > 1
        and (a.kind == RUN or a.number in parents or (a.error and a.error.cause.stopped))
    }
    return sorted(
        attempts,
        key=lambda a: (
            (a.at + _CAUSE_MAY_END_LATER, a.kind == RUN, -len(a.ancestors), a.number, a.run)
            if id(a) in consequences
            else (a.at, False, 0, a.number, a.run)
        ),
    )


def _depth_first(overdue: Overdue) -> tuple[float, bool, int]:
    subject = overdue.subject
    depth = len(subject.ancestors) if isinstance(subject, Attempt) else 0
    return overdue.at, subject.kind == RUN, -depth
