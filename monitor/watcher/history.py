"""What rules may ask about the past, answered from the ledger and remembered for a while."""

from bisect import bisect_left, insort
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import tzinfo
from functools import cached_property
from operator import attrgetter

from sqlalchemy import Connection

from monitor.alerts.engine import Concerns
from monitor.repository.records import Attempt, Job, Past
from monitor.rules.base import HISTORY_DEPTH, Rule, Streak
from monitor.rules.registry import Routing
from monitor.settings.match import Traits, fits
from monitor.state.ledger import Ledger

_as_past = attrgetter(*Past._fields)
_EVER = float("inf")


class JobHistory:
    """Loads a job's past when a rule first asks for it."""

    connection: Connection
    concerns: Concerns

    def __init__(self, ledger: Ledger, zone: tzinfo) -> None:
        self.ledger = ledger
        self.zone = zone
        self._pasts: dict[int, list[Past]] = {}
        self._added: dict[int, int] = {}

    def before(self, attempt: Attempt) -> Sequence[Past]:
        past = self._pasts.get(attempt.job_id)
        if past is None:
            most = HISTORY_DEPTH + self._added.get(attempt.job_id, 0)
            past = self._pasts[attempt.job_id] = self.ledger.past(
                self.connection, attempt.job_id, most
            )
        end = bisect_left(past, attempt.order) if attempt.finished else len(past)
        return past[max(0, end - HISTORY_DEPTH) : end]

    def streak(self, attempt: Attempt, rule: str) -> Streak | None:
        concern = self.concerns.get((attempt.job_id, rule))
        return Streak(concern.streak, concern.order[0]) if concern and concern.streak else None

    def add(self, finished: Iterable[Attempt]) -> None:
        """Take in a batch that has just been saved, before it is judged."""
        self._added = {}
        for attempt in finished:
            added = self._added[attempt.job_id] = self._added.get(attempt.job_id, 0) + 1
            if (past := self._pasts.get(attempt.job_id)) is not None:
                if added == 1:
                    del past[:-HISTORY_DEPTH]
                insort(past, Past._make(_as_past(attempt)))

    def keep_only(self, job_ids: Collection[int]) -> None:
        self._pasts = {job: past for job, past in self._pasts.items() if job in job_ids}


@dataclass
class Scene:
    """What every rule about time sees of one repository."""

    history: JobHistory
    routing: Routing
    repositories: Sequence[str]
    jobs: Collection[Job]
    unfinished: Collection[Attempt]
    has_died: Callable[[Attempt], bool]
    remembered: dict[tuple[str, int], tuple[object, tuple[bool, float | None]]]


@dataclass
class RuleMoment:
    scene: Scene
    rule: Rule
    repository: str
    started: float
    since: float
    until: float
    is_first_look: bool

    @property
    def zone(self) -> tzinfo:
        return self.scene.history.zone

    def before(self, attempt: Attempt) -> Sequence[Past]:
        return self.scene.history.before(attempt)

    def streak(self, attempt: Attempt, rule: str) -> Streak | None:
        return self.scene.history.streak(attempt, rule)

    def has_died(self, attempt: Attempt) -> bool:
        return self.scene.has_died(attempt)

    def unfinished(self) -> Iterable[Attempt]:
        return (
            attempt
            for attempt in self.scene.unfinished
            if self._applies(attempt) and self.rule.name not in attempt.flagged.split("\n")
        )

    def jobs(self) -> Sequence[Job]:
        return self._jobs

    def last_success(self, job: Job) -> float | None:
        return self._latest(job)[1]

    def succeeded_between(self, job: Job, start: float, end: float) -> bool:
        return any(a.succeeded and self._applies(a) for a in self._attempts(job, start, end))

    def is_expected_here(self, name: str) -> bool:
        # A job runs in one repository or another, and if in none the first is the one to say so.
        wanted = [r for r in self.scene.repositories if fits(self.rule.match.repository, r)]
        history = self.scene.history
        return wanted[:1] == [self.repository] and not any(
            repository in wanted and fits((name,), job)
            for repository, job in history.ledger.job_names_elsewhere(history.connection)
        )

    @cached_property
    def _jobs(self) -> list[Job]:
        match = self.rule.match
        return [
            job
            for job in self.scene.jobs
            if job.kind in self.rule.subjects
            and not job.placeholder
            and fits(match.name or match.plan, job.name)
            and self._latest(job)[0]
        ]

    def _latest(self, job: Job) -> tuple[bool, float | None]:
        """Whether the rule applies to any of the job's attempts, and the last such success."""
        key, version = (self.rule.name, job.id), (job.last_at, job.last_number, job.last_success_at)
        if key not in self.scene.remembered or self.scene.remembered[key][0] != version:
            attempts = self._attempts(job, -_EVER, _EVER)
            matching = list(filter(self._applies, attempts))
            success = next((attempt.at for attempt in matching if attempt.succeeded), None)
            # The job's own record outlasts the ledger's.
            applies = bool(matching) if attempts else self._applies_to(Traits.of_job(job))
            if success is None and len(matching) == len(attempts):
                success = job.last_success_at
            self.scene.remembered[key] = version, (applies, success)
        return self.scene.remembered[key][1]

    def _attempts(self, job: Job, start: float, end: float) -> list[Attempt]:
        history = self.scene.history
        return history.ledger.of_job(history.connection, job.id, start, end, latest=True)

    def _applies(self, attempt: Attempt) -> bool:
        return self._applies_to(Traits.of(self.repository, attempt))

    def _applies_to(self, traits: Traits) -> bool:
        return any(rule is self.rule for rule in self.scene.routing.rules_for(traits))
