"""Decides, for one batch of verdicts, which alerts open or close and who is owed what."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Protocol

from monitor.common.clock import HOUR
from monitor.watcher.alerts.grouping import AlertGroup
from monitor.watcher.alerts.records import Finding, Notification, Role, RuleState
from monitor.watcher.alerts.silences import Silences

# A job that fails again this soon after its recovery is flapping, and stays in its alert.
FLAP_WINDOW = HOUR
# A job with ever new causes has something in its message that varies, and they count as repeats.
_CAUSES_REMEMBERED = 10
_UNFINISHED_REMEMBERED = 100

RuleStateKey = tuple[int, str]
"""A job's id and a rule's name."""


class Route(Protocol):
    @property
    def notify(self) -> tuple[str, ...]: ...
    @property
    def after(self) -> int: ...


class RuleStates(dict[RuleStateKey, RuleState]):
    """The concerns of one repository, and which of them keep each alert open."""

    def __init__(self, concerns: Iterable[RuleState]) -> None:
        super().__init__(((c.job_id, c.rule), c) for c in concerns)
        self.open_in: dict[int | None, set[RuleStateKey]] = defaultdict(set)
        for key, rule_state in self.items():
            if rule_state.is_open:
                self.open_in[rule_state.alert_id].add(key)

    def release(self, key: RuleStateKey) -> None:
        alert_id = self[key].alert_id
        self.open_in[alert_id].discard(key)
        if not self.open_in[alert_id]:
            del self.open_in[alert_id]


@dataclass
class Decisions:
    findings: list[Finding] = field(default_factory=list)
    notices: list[Notification] = field(default_factory=list)
    opened: dict[int, Finding] = field(default_factory=dict)
    """New alerts, with their first findings."""
    leads: dict[int, int] = field(default_factory=dict)
    """Alerts that have news, which ends an acknowledgement, and the findings that they show."""
    alerts: set[int] = field(default_factory=set)
    """Those that may have opened or closed."""
    concerns: set[RuleStateKey] = field(default_factory=set)
    mended: dict[RuleStateKey, float] = field(default_factory=dict)
    overtaken: set[int] = field(default_factory=set)
    """Alerts whose recovery, if it has not been mailed yet, is no longer true."""


class Engine:
    def __init__(
        self,
        concerns: RuleStates,
        families: Mapping[str, AlertGroup],
        new_id: Callable[[str], int],
        now: float,
        silences: Silences | None = None,
    ) -> None:
        self.decisions = Decisions()
        self._concerns = concerns
        self._families = dict(families)
        self._new_id = new_id
        self._now = now
        self._silences = silences
        self._unmended: dict[RuleStateKey, list[Finding]] = defaultdict(list)

    def violated(self, finding: Finding, route: Route, *, unfinished: bool = False) -> None:
        key = finding.job_id, finding.rule
        rule_state = self._concerns.get(key)
        if rule_state is None or (rule_state.mended_at or self._now) < self._now - FLAP_WINDOW:
            streak = rule_state.streak if rule_state else 0
            rule_state = self._concerns[key] = RuleState(*key, self._now, streak=streak)
        rule_state.streak += 1
        rule_state.touched_at = self._now
        rule_state.order = max(rule_state.order, finding.order)
        if unfinished and finding.attempt_id:
            rule_state.unfinished = [
                *rule_state.unfinished[-_UNFINISHED_REMEMBERED:],
                finding.attempt_id,
            ]
        finding.facts.in_a_row = rule_state.streak
        self._record(finding)
        self._unmended[key].append(finding)
        self.decisions.concerns.add(key)
        if rule_state.streak < route.after:
            finding.waived = f"{rule_state.streak} in a row, and the rule waits for {route.after}"
        else:
            self._route(finding, rule_state, route.notify)

    def announce(self, finding: Finding, receivers: Iterable[str]) -> None:
        """Tell of something that has no recovery."""
        self._record(finding)
        family = self._family(finding)
        alert_id = finding.alert_id = family.alert_for(finding) or self._open(finding)
        family.add(finding, ())
        for receiver in receivers:
            self._notify(alert_id, finding.id, receiver, Role.NEWS)

    def resolve(self, key: RuleStateKey, recovery: Finding | None) -> None:
        """End a concern; without a `recovery` to tell of, in silence."""
        rule_state = self._concerns[key]
        self.decisions.concerns.add(key)
        at = recovery.at if recovery else self._now
        self.decisions.mended.setdefault(key, at)
        for finding in self._unmended.pop(key, ()):
            finding.mended_at = at
        rule_state.streak, rule_state.unfinished = 0, []
        if rule_state.alert_id is None:
            del self._concerns[key]
        elif rule_state.is_open:
            self._concerns.release(key)
            rule_state.mended_at = self._now
            self.decisions.alerts.add(rule_state.alert_id)
            if recovery:
                self._tell_recovery(rule_state.alert_id, rule_state, recovery)

    def has_rule_state(self, key: RuleStateKey) -> bool:
        return key in self._concerns

    def forget(self, key: RuleStateKey) -> None:
        self.resolve(key, None)
        self._concerns.pop(key, None)

    def remind(self, key: RuleStateKey) -> None:
        rule_state = self._concerns[key]
        rule_state.touched_at = self._now
        self.decisions.concerns.add(key)
        if rule_state.alert_id and rule_state.finding_id:
            for receiver in rule_state.receivers:
                self._notify(rule_state.alert_id, rule_state.finding_id, receiver, Role.REMINDER)

    def _route(self, finding: Finding, rule_state: RuleState, receivers: Iterable[str]) -> None:
        family = self._family(finding)
        alert_id = family.alert_for(finding) or rule_state.alert_id or self._open(finding)
        finding.alert_id = alert_id
        # A relapse that folds into another fault leaves the thread that told of the recovery.
        is_known = (
            finding.key in rule_state.causes or len(rule_state.causes) >= _CAUSES_REMEMBERED
        ) and (rule_state.is_open or alert_id == rule_state.alert_id)
        roles = []
        for receiver in dict.fromkeys(receivers):
            role, derived = family.role_of(finding, receiver, self._is_being_told)
            if not derived and is_known and receiver in rule_state.receivers:
                role = Role.REPEAT
            roles.append((receiver, role, derived))
            self._notify(alert_id, finding.id, receiver, role, derived)
            if role == Role.NEWS and not derived:
                self.decisions.leads[alert_id] = finding.id
        family.add(finding, roles)
        if told := [receiver for receiver, _, derived in roles if not derived]:
            self._hold_open(alert_id, rule_state, finding, told)

    def _hold_open(
        self, alert_id: int, rule_state: RuleState, finding: Finding, told: list[str]
    ) -> None:
        key = rule_state.job_id, rule_state.rule
        if rule_state.is_open and rule_state.alert_id:
            self._concerns.release(key)
            self.decisions.alerts.add(rule_state.alert_id)
        elif rule_state.alert_id and rule_state.alert_id != alert_id:
            self.decisions.overtaken.add(rule_state.alert_id)
        rule_state.alert_id, rule_state.finding_id, rule_state.mended_at = (
            alert_id,
            finding.id,
            None,
        )
        rule_state.receivers = list(dict.fromkeys([*rule_state.receivers, *told]))
        others = [cause for cause in rule_state.causes if cause != finding.key]
        rule_state.causes = [*others, finding.key][-_CAUSES_REMEMBERED:]
        self._concerns.open_in[alert_id].add(key)
        self.decisions.alerts.add(alert_id)

    def _tell_recovery(self, alert_id: int, rule_state: RuleState, recovery: Finding) -> None:
        still_open = self._concerns.open_in.get(alert_id, ())
        relieved = [
            receiver
            for receiver in rule_state.receivers
            if not any(receiver in self._concerns[key].receivers for key in still_open)
        ]
        if relieved:
            recovery.alert_id, recovery.mended_at = alert_id, self._now
            self._record(recovery)
        for receiver in relieved:
            self._notify(alert_id, recovery.id, receiver, Role.RECOVERY)

    def _is_being_told(self, cause: Finding) -> bool:
        """A cause that has recovered, or is silenced, excuses no consequence."""
        rule_state = self._concerns.get((cause.job_id, cause.rule))
        is_muted = self._silences and self._silences.mute(cause, self._now)
        return rule_state is not None and rule_state.is_open and not is_muted

    def _family(self, finding: Finding) -> AlertGroup:
        return (
            self._families.setdefault(finding.family, AlertGroup())
            if finding.family
            else AlertGroup()
        )

    def _record(self, finding: Finding) -> None:
        finding.id = self._new_id("findings")
        self.decisions.findings.append(finding)

    def _open(self, finding: Finding) -> int:
        alert_id = self._new_id("alerts")
        self.decisions.opened[alert_id] = finding
        return alert_id

    def _notify(
        self, alert_id: int, finding_id: int, receiver: str, role: Role, derived: bool = False
    ) -> None:
        notification = Notification(
            alert_id, finding_id, receiver, role, derived, self._new_id("notices")
        )
        self.decisions.notices.append(notification)
