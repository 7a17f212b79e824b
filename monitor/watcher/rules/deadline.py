"""A job has not succeeded in time, perhaps because it never started."""

from collections.abc import Iterator, Sequence
from datetime import date, datetime
from itertools import pairwise
from typing import Literal, Self

from pydantic import Field, model_validator

from monitor.common.clock import DAY, HOUR, MINUTE, format_duration
from monitor.common.cron import Cron
from monitor.common.settings.values import CronTime, Duration
from monitor.watcher.records import RUN, SESSION, Attempt, Job, JobKey
from monitor.watcher.rules.base import (
    PASSED,
    EvaluationContext,
    History,
    Overdue,
    Rule,
    Verdict,
    Violation,
)

# A job that a glob happens to fit, and that has been idle this long, is no longer expected.
_RETIRED_AFTER = 35 * DAY
# After a long stop, only so many deadlines are judged: the latest.
_MOST_DEADLINES = 100


class DeadlineRule(Rule):
    """A job has no success by a cron time, or within a period.

    Each job that fits must succeed. A match on `plan` without `name` means the plan run.
    """

    kind: Literal["deadline"]
    severity: Literal["info", "warning", "critical"] = Field("critical", description="As above.")
    by: CronTime | None = Field(None, description="The deadlines, as a cron time.")
    window: Duration | None = Field(
        None,
        gt=0,
        description="How long before a deadline a success counts for it. By default 18 hours "
        "for a daily deadline, and 12 after a miss.",
    )
    holidays: tuple[date, ...] = Field((), description="Dates with no deadline, as 2027-12-25.")
    within: Duration | None = Field(None, ge=1, description="The longest time without a success.")

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if (self.by is None) == (self.within is None):
            raise ValueError("needs either `by` or `within`.")
        if self.within and self.window:
            raise ValueError("`window` goes with `by`, not with `within`.")
        return self

    @property
    def subjects(self) -> tuple[str, ...]:
        return (RUN,) if self.match.plan and not self.match.name else (SESSION, RUN)

    @property
    def needs_idle_jobs(self) -> bool:
        return True

    @property
    def needs_forecasts(self) -> bool:
        return self.by is not None

    def evaluate(self, attempt: Attempt, history: History) -> Verdict:
        return PASSED if attempt.succeeded else None

    def watch(self, context: EvaluationContext) -> Iterator[Overdue]:
        if self.by:
            for deadline in self._deadlines(self.by, context):
                yield from self._missed(self.by, deadline, context)
        elif self.within and not self._is_holiday(context.until, context):
            yield from self._lapsed(self.within, context)

    def _deadlines(self, by: Cron, context: EvaluationContext) -> list[float]:
        if by.after(context.since, context.zone) > context.until:
            return []
        deadlines: list[float] = []
        deadline = by.before(context.until + 0.001, context.zone)
        while deadline > context.since and len(deadlines) < _MOST_DEADLINES:
            deadlines.insert(0, deadline)
            deadline = by.before(deadline, context.zone)
        return [deadline for deadline in deadlines if not self._is_holiday(deadline, context)]

    def _missed(self, by: Cron, deadline: float, context: EvaluationContext) -> Iterator[Overdue]:
        previous = by.before(deadline, context.zone)
        for job in self._expected(context, previous):
            opens = self._opens(by, deadline, context)
            if self.window is None and self._was_missed(previous, by, job, context):
                opens = max(opens, _after_grace(previous, deadline, share=0.5))
            if not context.successes(job, opens, deadline):
                start, end = (
                    f"{_local(t, context):%a %Y-%m-%d %H:%M %Z}" for t in (opens, deadline)
                )
                reason = f"It was due by {end}, and had no success in its window, from {start}."
                yield _overdue(job, deadline, reason)

    def _opens(self, by: Cron, deadline: float, context: EvaluationContext) -> float:
        if self.window:
            return deadline - self.window
        previous = by.before(deadline, context.zone)
        # Friday's load must not pass for Monday's, but a weekly load may come on any day.
        if DAY + HOUR < deadline - previous < 6 * DAY:
            return deadline - DAY
        return _after_grace(previous, deadline, share=0.25)

    def _was_missed(
        self, deadline: float, by: Cron, job: Job | JobKey, context: EvaluationContext
    ) -> bool:
        return (
            deadline >= context.started
            and not self._is_holiday(deadline, context)
            and not context.successes(job, self._opens(by, deadline, context), deadline)
        )

    def _lapsed(self, period: float, context: EvaluationContext) -> Iterator[Overdue]:
        since, until = context.since, context.until
        for job in self._expected(context, until - period):
            start = (context.last_success(job) if isinstance(job, Job) else None) or context.started
            if start > since and until - since > MINUTE:
                # It has succeeded since the last look, but perhaps too late.
                for before, after in pairwise(context.successes(job, since - period, until)):
                    if since < before + period < after and not self._is_holiday(after, context):
                        yield _lapse(job, before + period, after - before, period)
            due = start + (until - start) // period * period
            is_new = due > since or context.is_first_look or self._is_holiday(since, context)
            if due > start and is_new and not context.successes(job, until - period + 1e-3, until):
                yield _lapse(job, due, until - start, period)

    def _expected(self, context: EvaluationContext, last_due: float) -> Sequence[Job | JobKey]:
        """The jobs that must succeed, and a stand-in for each name that no job has."""
        expected: dict[object, Job | JobKey] = {}
        for glob in self._names(context):
            known = context.jobs(glob)
            active = [job for job in known if (job.last_at or last_due) > last_due - _RETIRED_AFTER]
            latest = sorted(known, key=lambda job: job.last_at or 0)[-1:]
            expected |= {job.id: job for job in active or latest}
            if not known and context.is_expected_here(glob):
                contexts, entities = (", ".join(g) for g in (self.match.context, self.match.entity))
                expected[glob] = JobKey(
                    context.repository, self.subjects[0], glob, contexts, entities
                )
        return list(expected.values())

    def _names(self, context: EvaluationContext) -> Iterator[str]:
        for glob in self.match.name or self.match.plan or ("*",):
            is_list = "," in glob and not any("," in job.name for job in context.jobs(glob))
            yield from filter(None, map(str.strip, glob.split(","))) if is_list else [glob]

    def _is_holiday(self, at: float, context: EvaluationContext) -> bool:
        return bool(self.holidays) and _local(at, context).date() in self.holidays


def _after_grace(previous: float, deadline: float, share: float) -> float:
    """A success soon after a deadline is late for that one, and must not count for the next."""
    period = deadline - previous
    return previous + (min(period, DAY) * share if period > HOUR else 0)


def _lapse(job: Job | JobKey, at: float, idle: float, period: float) -> Overdue:
    length, every = format_duration(idle), format_duration(period)
    reason = f"It had no success for {length}; one is due every {every}."
    return _overdue(job, at, reason)


def _local(at: float, context: EvaluationContext) -> datetime:
    return datetime.fromtimestamp(at, context.zone)


def _overdue(job: Job | JobKey, at: float, reason: str) -> Overdue:
    if isinstance(job, JobKey):
        reason += " No scenario or plan of that name has ever run; check the name."
    violation = Violation("Deadline missed by", "missed its deadline", reason)
    return Overdue(job.key if isinstance(job, Job) else job, at, violation)
