"""What rules may ask about the past, answered from the ledger and remembered for a while."""

from bisect import bisect_left, insort
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from datetime import tzinfo
from operator import attrgetter

from sqlalchemy import Connection

from monitor.common.clock import HOUR
from monitor.watcher.alerts.rule_states import RuleStates
from monitor.watcher.alerts.work import Place
from monitor.watcher.evaluation.hourly_totals import hourly_totals
from monitor.watcher.records import Attempt, JobKey, Past
from monitor.watcher.rules.base import HISTORY_DEPTH, HOURS_DEPTH, Streak
from monitor.watcher.settings.holidays import Holidays
from monitor.watcher.state.ledger import Ledger

_as_past = attrgetter(*Past._fields)
# About 300 MB. Past that, a catch-up reads a job's past again each time that the job has run.
MOST_REMEMBERED = 1_000_000
# About 40 MB. The hours of further jobs are summed again each hour.
_MOST_JOBS_BY_HOUR = 200


class JobHistory:
    """Loads a job's past when a rule first asks for it."""

    def __init__(
        self, ledger: Ledger, zone: tzinfo, holidays: Holidays, rule_states: RuleStates
    ) -> None:
        self.ledger = ledger
        self.zone = zone
        self.holidays = holidays
        self._rule_states = rule_states
        self._connection: Connection | None = None
        self._deferred: dict[JobKey, list[Attempt]] = defaultdict(list)
        self._pasts: dict[int, list[Past]] = {}
        self._hours: dict[int, list[Past]] = {}
        self._remembered = 0
        self._unjudged: dict[int, set[int]] = {}

    @contextmanager
    def using(self, connection: Connection) -> Iterator[None]:
        """Read through this connection meanwhile, and so see what its transaction has written."""
        self._connection = connection
        try:
            yield
        finally:
            self._connection = None

    def reading(self) -> AbstractContextManager[Connection]:
        return nullcontext(self._connection) if self._connection else self.ledger.store.reading()

    def before(self, attempt: Attempt) -> Sequence[Past]:
        stored = self._stored_before(attempt) if attempt.job_id else ()
        if self._deferred and (deferred := self._deferred.get(self.key_of(attempt))):
            return [*stored, *map(_past_of, deferred[-HISTORY_DEPTH:])][-HISTORY_DEPTH:]
        return stored

    def hours_before(self, attempt: Attempt) -> Sequence[Past]:
        end = attempt.at // HOUR * HOUR
        oldest = end - HOURS_DEPTH * HOUR
        hours = [hour for hour in self._hours.get(attempt.job_id, ()) if oldest < hour.at <= end]
        start = hours[-1].at if hours else oldest
        with self.reading() as connection:
            stored = self.ledger.past_between(connection, attempt.job_id, start, end)
        deferred = (a for a in self._deferred.get(self.key_of(attempt), ()) if start <= a.at < end)
        hours += hourly_totals([*stored, *map(_past_of, deferred)])
        if attempt.job_id and (
            attempt.job_id in self._hours or len(self._hours) < _MOST_JOBS_BY_HOUR
        ):
            self._hours[attempt.job_id] = hours
        return hours

    def key_of(self, attempt: Attempt) -> JobKey:
        a = attempt
        return JobKey(self.ledger.repository, a.kind, a.job_name, a.context, a.entity)

    def defer(self, key: JobKey, attempt: Attempt) -> None:
        """This attempt is history already, but reaches the ledger only with the next `expect`."""
        self._deferred[key].append(attempt)

    def _stored_before(self, attempt: Attempt) -> Sequence[Past]:
        past = self._pasts.get(attempt.job_id)
        if past is None:
            unjudged = self._unjudged.get(attempt.job_id, ())
            with self.reading() as connection:
                stored = self.ledger.past(connection, attempt.job_id, HISTORY_DEPTH + len(unjudged))
            past = [earlier for earlier in stored if earlier.id not in unjudged][-HISTORY_DEPTH:]
            self._pasts[attempt.job_id] = past
            self._remembered += len(past)
        # Nearly always it is the latest, and a copy would cost more than the rule.
        is_latest = not (attempt.finished and past and past[-1] > attempt.order)
        return past if is_latest else past[: bisect_left(past, attempt.order)]

    def streak(self, attempt: Attempt, rule: str) -> Streak | None:
        state = self._rule_states.streak_of(attempt.job_id, rule, Place.of(attempt))
        return Streak(state.streak, max(f.at for f in state.failures)) if state else None

    def is_judged(self, attempt: Attempt) -> bool:
        return attempt.id not in self._unjudged.get(attempt.job_id, ())

    def expect(self, finished: Iterable[Attempt]) -> None:
        """These have been saved, and each becomes history once it has been judged."""
        self._deferred.clear()
        self._unjudged = defaultdict(set)
        for attempt in finished:
            self._unjudged[attempt.job_id].add(attempt.id)

    def add(self, judged: Attempt) -> None:
        self._unjudged[judged.job_id].discard(judged.id)
        hours = self._hours.get(judged.job_id, [])
        while hours and hours[-1].at > judged.at:
            hours.pop()  # It was found late, and its hour must be summed again.
        if (past := self._pasts.get(judged.job_id)) is not None:
            self._remembered += len(past) < HISTORY_DEPTH
            insort(past, _past_of(judged))
            del past[:-HISTORY_DEPTH]
            if self._remembered > MOST_REMEMBERED:
                self._remembered -= len(self._pasts.pop(judged.job_id))

    def keep_only(self, job_ids: Collection[int]) -> None:
        self._pasts = {job: past for job, past in self._pasts.items() if job in job_ids}
        self._remembered = sum(map(len, self._pasts.values()))


def _past_of(attempt: Attempt) -> Past:
    return Past._make(_as_past(attempt))
