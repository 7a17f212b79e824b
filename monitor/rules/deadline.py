"""A job has not succeeded in time, perhaps because it never started."""

from collections.abc import Iterator, Sequence
from datetime import date, datetime
from typing import Literal, Self

from pydantic import Field, model_validator

from monitor.clock import DAY, HOUR, spoken
from monitor.cron import Cron
from monitor.repository.records import RUN, SESSION, Attempt, Job, JobKey
from monitor.rules.base import PASSED, Flaw, History, Moment, Overdue, Rule, Verdict
from monitor.settings.values import CronTime, Duration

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
        description="How long before a deadline a success counts for it. By default since the "
        "last deadline (a day at most, for daily and weekday times), and half that after a miss.",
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

    def judge(self, attempt: Attempt, history: History) -> Verdict:
        return PASSED if attempt.succeeded else None

    def watch(self, moment: Moment) -> Iterator[Overdue]:
        if self.by:
            for deadline in self._deadlines(self.by, moment):
                yield from self._missed(self.by, deadline, moment)
        elif self.within and not self._is_holiday(moment.until, moment):
            yield from self._lapsed(self.within, moment)

    def _deadlines(self, by: Cron, moment: Moment) -> list[float]:
        if by.after(moment.since, moment.zone) > moment.until:
            return []
        deadlines: list[float] = []
        deadline = by.before(moment.until + 0.001, moment.zone)
        while deadline > moment.since and len(deadlines) < _MOST_DEADLINES:
            deadlines.insert(0, deadline)
            deadline = by.before(deadline, moment.zone)
        return [deadline for deadline in deadlines if not self._is_holiday(deadline, moment)]

    def _missed(self, by: Cron, deadline: float, moment: Moment) -> Iterator[Overdue]:
        previous = by.before(deadline, moment.zone)
        for job in self._expected(moment, previous):
            opens = self._opens(by, deadline, moment)
            if isinstance(job, Job):
                if self.window is None and self._may_be_late_for(previous, opens, by, job, moment):
                    opens = (opens + deadline) / 2
                if moment.succeeded_between(job, opens, deadline):
                    continue
            start, end = (f"{_local(at, moment):%a %Y-%m-%d %H:%M %Z}" for at in (opens, deadline))
            reason = f"It was due by {end}, and had no success from {start} until then."
            yield _overdue(job, deadline, reason)

    def _opens(self, by: Cron, deadline: float, moment: Moment) -> float:
        if self.window:
            return deadline - self.window
        previous = by.before(deadline, moment.zone)
        # Friday's load must not pass for Monday's, but a weekly load may come on any day.
        return deadline - DAY if DAY + HOUR < deadline - previous < 6 * DAY else previous

    def _may_be_late_for(
        self, previous: float, opens: float, by: Cron, job: Job, moment: Moment
    ) -> bool:
        """A success soon after a missed deadline is that one's, and must not count twice."""
        earlier = self._opens(by, previous, moment)
        return (
            opens == previous
            and previous - earlier > HOUR
            and not self._is_holiday(previous, moment)
            and not moment.succeeded_between(job, earlier, previous)
        )

    def _lapsed(self, period: float, moment: Moment) -> Iterator[Overdue]:
        for job in self._expected(moment, moment.until - period):
            success = moment.last_success(job) if isinstance(job, Job) else None
            start = success or moment.started
            periods = (moment.until - start) // period
            due = start + periods * period
            is_new = due > moment.since or moment.is_first_look
            if periods >= 1 and (is_new or self._is_holiday(moment.since, moment)):
                idle = spoken(moment.until - start)
                reason = f"It has had no success for {idle}; one is due every {spoken(period)}."
                yield _overdue(job, due, reason)

    def _expected(self, moment: Moment, last_due: float) -> Sequence[Job | JobKey]:
        """The jobs that must succeed, and a stand-in for each name that has never run."""
        expected: dict[object, Job | JobKey] = {}
        for glob in self.match.name or self.match.plan or ("*",):
            known = moment.jobs(glob)
            active = [job for job in known if (job.last_at or last_due) > last_due - _RETIRED_AFTER]
            latest = sorted(known, key=lambda job: job.last_at or 0)[-1:]
            expected |= {job.id: job for job in active or latest}
            if not known and moment.is_expected_here(glob):
                context, entity = (", ".join(g) for g in (self.match.context, self.match.entity))
                expected[glob] = JobKey(moment.repository, self.subjects[0], glob, context, entity)
        return list(expected.values())

    def _is_holiday(self, at: float, moment: Moment) -> bool:
        return bool(self.holidays) and _local(at, moment).date() in self.holidays


def _local(at: float, moment: Moment) -> datetime:
    return datetime.fromtimestamp(at, moment.zone)


def _overdue(job: Job | JobKey, at: float, reason: str) -> Overdue:
    if isinstance(job, JobKey):
        reason += " No run of it has ever been seen; check its name."
    flaw = Flaw("Deadline missed by", "missed its deadline", reason)
    return Overdue(job.key if isinstance(job, Job) else job, at, flaw)
