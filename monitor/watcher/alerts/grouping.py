"""Tells a cause from its consequences among the findings of one plan run or call tree."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from monitor.common.clock import MINUTE
from monitor.watcher.alerts.records import Finding, Role
from monitor.watcher.records import RUN

Row = tuple[str, int | None]


@dataclass
class _Told:
    """What one receiver knows of the family."""

    news: Finding | None = None
    cause: Finding | None = None
    keys: dict[str, int] = field(default_factory=dict)
    sessions: set[int | None] = field(default_factory=set)
    violations: set[tuple[int | None, str]] = field(default_factory=set)


class AlertGroup:
    def __init__(self) -> None:
        self._latest: Finding | None = None
        self._rows: dict[Row, dict[int | None, int]] = {}
        self._ancestors: set[int] = set()
        self._told: dict[str, _Told] = {}

    def add(self, finding: Finding, notices: Iterable[tuple[str, Role, bool]]) -> None:
        self._latest = finding
        self._rows.setdefault((finding.kind, finding.number), {})[finding.attempt_id] = finding.id
        self._ancestors.update(finding.facts.ancestors)
        for receiver, role, derived in notices:
            told = self._told.setdefault(receiver, _Told())
            told.keys[finding.key] = finding.id
            told.violations.add((finding.attempt_id, finding.key))
            told.sessions.add(finding.number)
            if not derived:
                told.cause = finding
                if role == Role.NEWS:
                    told.news = finding

    def alert_for(self, finding: Finding) -> int | None:
        is_kin = self._latest and self._latest.id > self._restarted_after(finding)
        return self._latest.alert_id if self._latest and is_kin else None

    def role_of(
        self, finding: Finding, receiver: str, is_being_told: Callable[[Finding], bool]
    ) -> tuple[Role, bool]:
        """The finding's role as far as its family decides it, and whether it is derived."""
        told = self._told.get(receiver)
        if told is None:
            return Role.NEWS, False
        if (finding.attempt_id, finding.key) in told.violations:
            return Role.CONSEQUENCE, True  # A second rule has found the same thing.
        start = self._restarted_after(finding)
        same_cause = told.keys.get(finding.key, 0) > start
        cause = next(
            (c for c in (told.news, told.cause) if c and c.id > start and is_being_told(c)), None
        )
        if cause is None or not self._follows(finding, told, same_cause):
            return (Role.REPEAT if same_cause and told.news else Role.NEWS), False
        if abs(finding.at - cause.at) <= MINUTE:
            return Role.CONSEQUENCE, True
        facts = finding.facts
        is_root = finding.kind == RUN or not (facts.ancestors or facts.instance)
        return (Role.NEWS if is_root and cause is told.news else Role.REPEAT), True

    def _follows(self, finding: Finding, told: _Told, same_cause: bool) -> bool:
        facts = finding.facts
        if facts.stopped:
            return True
        if not finding.key.startswith("error:"):
            return False
        if finding.kind != RUN and finding.number not in self._ancestors:
            return False
        named = {facts.cause_session, *map(int, re.findall(r"\((\d{1,19})\)", facts.cause))}
        return same_cause or facts.vague or bool(told.sessions & named - {None, finding.number})

    def _restarted_after(self, finding: Finding) -> int:
        """What was found up to an earlier attempt of the same row is no kin of this attempt."""
        attempts = self._rows.get((finding.kind, finding.number), {})
        return max((last for a, last in attempts.items() if a != finding.attempt_id), default=0)
