"""Runs the rules about time. They judge only what has been read, and sweep before they fire."""

from collections.abc import Callable, Collection, Sequence

from sqlalchemy.exc import SQLAlchemyError

from monitor.common.clock import MINUTE
from monitor.watcher.evaluation.context import ContextCache, RuleContext
from monitor.watcher.evaluation.evaluator import Evaluator
from monitor.watcher.evaluation.history import JobHistory
from monitor.watcher.records import Attempt
from monitor.watcher.rules.base import Overdue, Rule
from monitor.watcher.rules.registry import RuleSet
from monitor.watcher.state.store import read_mark

_MARK = "judged"


class PeriodicEvaluator:
    def __init__(
        self,
        evaluator: Evaluator,
        rule_set: RuleSet,
        history: JobHistory,
        repositories: Sequence[str],
    ) -> None:
        self._evaluator = evaluator
        self._ledger = history.ledger
        self._cache = ContextCache(history, rule_set, repositories, evaluator.jobs.values())
        self._saved_at = 0.0
        with self._ledger.store.reading() as connection:
            # For each rule: from when it answers and, once it has looked, up to when it has judged.
            self._judged: dict[str, list[float]] = (
                read_mark(connection, self._ledger.repository, _MARK) or {}
            )

    def begin(self, at: float) -> None:
        """Rules that have never looked answer for the time from `at`."""
        rules = self._cache.rule_set.about_time
        judged = {rule.name: self._judged.get(rule.name, [at]) for rule in rules}
        if judged != self._judged:
            self._evaluator.record_overdue([], {_MARK: judged}, at)
            self._judged = judged

    def overdue(
        self, unfinished: Collection[Attempt], has_died: Callable[[Attempt], bool], until: float
    ) -> list[tuple[Rule, Overdue]]:
        cache, found = self._cache, []
        cache.refresh(unfinished, has_died)
        with self._ledger.store.reading() as cache.history.connection:
            for rule in cache.rule_set.about_time:
                times = [min(at, until) for at in self._judged[rule.name]]
                repository, is_first = self._ledger.repository, len(times) == 1
                context = RuleContext(cache, rule, repository, times[0], times[-1], until, is_first)
                try:
                    found += [(rule, overdue) for overdue in rule.watch(context)]
                except SQLAlchemyError:
                    raise
                except Exception as error:
                    self._evaluator.broken_rules[rule.name] = str(error)
        return found

    def advance(self, found: Sequence[tuple[Rule, Overdue]], until: float, now: float) -> None:
        judged = {name: [min(times[0], until), until] for name, times in self._judged.items()}
        # Judging a quiet minute again is harmless, so that need not be written each second.
        if found or abs(now - self._saved_at) > MINUTE:
            self._evaluator.record_overdue(found, {_MARK: judged}, now)
            self._saved_at = now
        self._judged = judged
