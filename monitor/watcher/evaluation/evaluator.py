"""Turns one repository's changes into ledger entries, alerts and notices, in one transaction."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from math import inf
from typing import Any

from sqlalchemy import Connection
from sqlalchemy.exc import SQLAlchemyError

from monitor.common.codes import Status
from monitor.watcher.alerts.engine import FLAP_WINDOW, Engine
from monitor.watcher.alerts.findings import finding_of, group_of, recovery_of
from monitor.watcher.alerts.silences import Silences
from monitor.watcher.evaluation.history import JobHistory
from monitor.watcher.notify.batch_hold import BatchHold
from monitor.watcher.records import RUN, Attempt, Job, JobKey, Order
from monitor.watcher.rules.base import PASSED, SETTLED, Overdue, Rule, Verdict, Violation
from monitor.watcher.rules.registry import RuleSet
from monitor.watcher.settings.match import Labels, matches
from monitor.watcher.settings.watching import WatchSettings
from monitor.watcher.state.decisions import load_groups, load_rule_states, store_decisions
from monitor.watcher.state.ledger import Changes, Ledger
from monitor.watcher.state.retention import forget_jobs
from monitor.watcher.state.silences import load_silences
from monitor.watcher.state.store import Ids, write_mark


class Evaluator:
    """It remembers jobs and concerns, so after any error it must be replaced by a new one."""

    def __init__(
        self,
        ledger: Ledger,
        rule_set: RuleSet,
        history: JobHistory,
        batch_hold: BatchHold,
        settings: WatchSettings,
    ) -> None:
        self.broken_rules: dict[str, str] = {}
        self.unfinished_ids: Collection[int] = ()
        self._ledger = ledger
        self._repository = ledger.repository
        self._rule_set = rule_set
        self._history = history
        self._batch_hold = batch_hold
        self._settings = settings
        with ledger.store.reading() as connection:
            self.jobs = {job.key: job for job in ledger.jobs(connection)}
            self._concerns = history.concerns = load_rule_states(connection, ledger.repository)
        self._placeholders = [job for job in self.jobs.values() if job.placeholder]

    def record(self, changes: Changes, marks: Mapping[str, Any], now: float) -> None:
        finished = _in_order(changes.finished)
        violated = [a for a in finished if not a.silent and (a.error or a.status == Status.ERROR)]
        with self._transaction(marks, {group_of(a) for a in violated}, now) as batch:
            for attempt in changes.retired:
                attempt.current = False
            for attempt in changes.new:
                attempt.id = batch.ids("attempts")
            for a in (*changes.new, *changes.advanced):
                key = JobKey(self._repository, a.kind, a.job_name, a.context, a.entity)
                a.job_id = batch.job(self.jobs, key).id
            changed = (*changes.retired, *changes.amended, *changes.advanced, *changes.new)
            self._ledger.save(batch.connection, changed)
            self._history.expect(finished)
            for attempt in finished:
                self._take(batch, attempt)

    def record_overdue(
        self, found: Sequence[tuple[Rule, Overdue]], marks: Mapping[str, Any], now: float
    ) -> None:
        attempts = [(rule, o.subject) for rule, o in found if isinstance(o.subject, Attempt)]
        families = {group_of(attempt, rule.kind) for rule, attempt in attempts}
        with self._transaction(marks, families, now) as batch:
            for rule, overdue in sorted(found, key=lambda pair: _depth_first(pair[1])):
                subject, attempt = overdue.subject, None
                if isinstance(subject, Attempt):
                    attempt, a = subject, subject
                    attempt.flagged = f"{attempt.flagged}\n{rule.name}".lstrip("\n")
                    subject = JobKey(self._repository, a.kind, a.job_name, a.context, a.entity)
                job = self.jobs.get(subject) or self._placeholder(batch, subject)
                self._violated(batch, rule, job, attempt, overdue.violation, overdue.at)
            self._ledger.save(batch.connection, {a.id: a for _, a in attempts}.values())

    def tidy(self, horizon: float, now: float) -> None:
        """Make the reminders that are due, and drop concerns that can no longer recover."""
        rules = {rule.name: rule for rule in self._rule_set.rules}
        stale, reminders = [], []
        for key, rule_state in self._concerns.items():
            rule = rules.get(rule_state.rule)
            has_settled = rule_state.streak == 0 and rule_state.touched_at < now - FLAP_WINDOW
            has_settled &= (rule_state.mended_at or now) < now - FLAP_WINDOW
            if rule is None or has_settled or rule_state.touched_at < horizon:
                stale.append(key)
            elif rule_state.is_open and now - rule_state.touched_at >= (rule.remind_every or inf):
                reminders.append(key)
        if stale or reminders:
            with self._transaction({}, (), now) as batch:
                for key in stale:
                    batch.engine.forget(key)
                for key in reminders:
                    batch.engine.remind(key)

    def forget_idle_jobs(self, horizon: float) -> None:
        """Names that never recur would pile up. A job that a deadline waits for is kept."""
        deadlines = [rule for rule in self._rule_set.rules if rule.kind == "deadline"]
        idle = [job for job in self.jobs.values() if (job.last_at or 0) < horizon]
        awaited = {j.id for j in idle if any(r.applies_to(Labels.of_job(j)) for r in deadlines)}
        if len(idle) > len(awaited):
            gone = forget_jobs(self._ledger.store, self._repository, awaited, horizon)
            self._placeholders = [job for job in self._placeholders if job.id not in gone]
            for job in idle:
                if job.id in gone:
                    del self.jobs[job.key]

    def is_routine(self, attempt: Attempt) -> bool:
        """Whether a finished attempt can neither raise nor mend anything."""
        subjects = attempt.job_id, *(placeholder.id for placeholder in self._awaiting(attempt))
        for rule in self._rule_set.rules_for(Labels.of(self._repository, attempt)):
            for subject in subjects:
                if (rule_state := self._concerns.get((subject, rule.name))) and rule_state.streak:
                    return False
            if isinstance(self._evaluate(rule, attempt), Violation):
                return False
        return True

    def _take(self, batch: "_Batch", attempt: Attempt) -> None:
        job = batch.jobs[attempt.job_id]
        if not attempt.silent:
            for rule in self._rule_set.rules_for(Labels.of(self._repository, attempt)):
                verdict = self._evaluate(rule, attempt)
                if verdict is PASSED:
                    if self._placeholders or (job.id, rule.name) in self._concerns:
                        self._passed(batch, rule, job, attempt)
                elif isinstance(verdict, Violation):
                    self._violated(batch, rule, job, attempt, verdict, attempt.at)
                elif verdict is SETTLED:
                    batch.engine.resolve((job.id, rule.name), None)
        job.count(attempt)
        self._history.add(attempt)

    def _evaluate(self, rule: Rule, attempt: Attempt) -> Verdict:
        try:
            return rule.evaluate(attempt, self._history)
        except SQLAlchemyError:
            raise
        except Exception as error:
            self.broken_rules[rule.name] = f"On {attempt.name}({attempt.number}): {error}"
            return None

    def _violated(
        self,
        batch: "_Batch",
        rule: Rule,
        job: Job,
        attempt: Attempt | None,
        violation: Violation,
        at: float,
    ) -> None:
        finding = finding_of(violation, rule, job, attempt, at, batch.now)
        if violation.once:
            batch.engine.announce(finding, rule.notify)
            return
        batch.engine.violated(finding, rule, unfinished=bool(attempt and not attempt.finished))
        if job.last_at is not None and (job.last_at, job.last_number or 0) > finding.order[:2]:
            self._find_mending(batch, rule, job, finding.order)

    def _find_mending(self, batch: "_Batch", rule: Rule, job: Job, order: Order) -> None:
        """A flaw that is found late may have been mended by an attempt that was judged before."""
        later = self._ledger.of_job(batch.connection, job.id, order[0], job.last_at or 0)
        for attempt in later:
            applies = rule in self._rule_set.rules_for(Labels.of(self._repository, attempt))
            if attempt.finished and applies and attempt.order > order:
                verdict = self._evaluate(rule, attempt)
                if verdict is PASSED:
                    self._passed(batch, rule, job, attempt)
                if verdict is not None:
                    return

    def _passed(self, batch: "_Batch", rule: Rule, job: Job, attempt: Attempt) -> None:
        for subject in (job, *self._awaiting(attempt)):
            rule_state = self._concerns.get((subject.id, rule.name))
            if rule_state is None or rule_state.streak == 0:
                continue
            is_later = attempt.order > rule_state.order or attempt.id in rule_state.unfinished
            if is_later and not any(id_ in self.unfinished_ids for id_ in rule_state.unfinished):
                recovery = recovery_of(rule.name, job, attempt, batch.now)
                batch.engine.resolve((subject.id, rule.name), recovery)

    def _awaiting(self, attempt: Attempt) -> list[Job]:
        names = attempt.job_name, attempt.name
        return [p for p in self._placeholders if p.placeholder and matches((p.name,), *names)]

    def _placeholder(self, batch: "_Batch", key: JobKey) -> Job:
        job = batch.job(self.jobs, key)
        job.placeholder = True
        self._placeholders.append(job)
        return job

    @contextmanager
    def _transaction(
        self, marks: Mapping[str, Any], families: Collection[str], now: float
    ) -> Iterator["_Batch"]:
        repository = self._repository
        with self._ledger.store.writing() as connection:
            self._history.connection = connection
            ids = Ids(connection)
            kin = load_groups(connection, repository, families, now)
            silences = (
                Silences(load_silences(connection, now), self._settings) if families else None
            )
            batch = _Batch(connection, ids, Engine(self._concerns, kin, ids, now, silences), now)
            yield batch
            decisions = batch.engine.decisions
            self._ledger.save_jobs(connection, batch.jobs.values())
            store_decisions(connection, repository, decisions, self._concerns, now)
            for name, value in marks.items():
                write_mark(connection, repository, name, value)
            if decisions.notices:
                self._batch_hold.hold(repository, decisions.notices[0].id)


class _Batch:
    def __init__(self, connection: Connection, ids: Ids, engine: Engine, now: float) -> None:
        self.connection = connection
        self.ids = ids
        self.engine = engine
        self.now = now
        self.jobs: dict[int, Job] = {}

    def job(self, known: dict[JobKey, Job], key: JobKey) -> Job:
        """The job with this key, which will be saved with the batch."""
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
    pollers = {
        id(a)
        for a in failed
        if sizes[group_of(a)] > 1
        and (a.kind == RUN or a.number in parents or (a.error and a.error.cause.stopped))
    }
    return sorted(
        attempts,
        key=lambda a: (
            (a.at + 2.5, a.kind == RUN, -len(a.ancestors), a.number, a.run)
            if id(a) in pollers
            else (a.at, False, 0, a.number, a.run)
        ),
    )


def _depth_first(overdue: Overdue) -> tuple[float, bool, int]:
    subject = overdue.subject
    depth = len(subject.ancestors) if isinstance(subject, Attempt) else 0
    return overdue.at, subject.kind == RUN, -depth
