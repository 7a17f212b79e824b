"""The kinds of rule, and which rules apply to what."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Annotated

from pydantic import Field

from monitor.watcher.records import Attempt
from monitor.watcher.rules.base import Rule
from monitor.watcher.rules.deadline import DeadlineRule
from monitor.watcher.rules.duration import DurationRule
from monitor.watcher.rules.error import ErrorRule
from monitor.watcher.rules.expression import ExpressionRule
from monitor.watcher.rules.hidden_error import HiddenErrorRule
from monitor.watcher.rules.no_rows import NoRowsRule
from monitor.watcher.rules.rows import RowsRule
from monitor.watcher.rules.volume import VolumeRule
from monitor.watcher.settings.match import Labels
from monitor.watcher.sources.base import Needs

AnyRule = Annotated[
    ErrorRule
    | NoRowsRule
    | RowsRule
    | DurationRule
    | DeadlineRule
    | VolumeRule
    | HiddenErrorRule
    | ExpressionRule,
    Field(discriminator="kind"),
]


class RuleSet:
    """The configured rules, and which of them apply to an attempt."""

    def __init__(self, rules: Sequence[Rule]) -> None:
        self.rules = rules
        self.by_name = {rule.name: rule for rule in rules}
        self.about_time = [rule for rule in rules if type(rule).watch is not Rule.watch]
        self.rules_for = lru_cache(maxsize=20_000)(self._rules_for)

    def needs(self, repository: str) -> Needs:
        """The detail that the rules want of this repository's source."""

        def needs_steps(attempt: Attempt) -> bool:
            rules = self.rules_for(Labels.of(repository, attempt))
            return any(r.needs_past_steps if attempt.silent else r.needs_steps for r in rules)

        return Needs(
            plans=any(rule.match.plan or rule.exclude.plan for rule in self.rules),
            steps=needs_steps if any(rule.needs_steps for rule in self.rules) else None,
            forecasts=any(rule.needs_forecasts for rule in self.rules),
        )

    def _rules_for(self, labels: Labels) -> Sequence[Rule]:
        chosen = []
        closed_kinds = set()
        for rule in self.rules:
            if rule.kind not in closed_kinds and rule.applies_to(labels):
                chosen.append(rule)
                if rule.final:
                    closed_kinds.add(rule.kind)
        return chosen
