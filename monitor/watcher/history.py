"""What rules may ask about the past, answered from the ledger and remembered for a while."""

from bisect import bisect_left, insort
from collections.abc import Collection, Iterable, Sequence
from datetime import tzinfo
from operator import attrgetter

from sqlalchemy import Connection

from monitor.alerts.engine import Concerns
from monitor.repository.records import Attempt, Past
from monitor.rules.base import HISTORY_DEPTH, Streak
from monitor.state.ledger import Ledger

_as_past = attrgetter(*Past._fields)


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
