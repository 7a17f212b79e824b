"""Decides, for one batch of verdicts, which alerts open or close and who is owed what."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Protocol

from monitor.common.clock import HOUR
from monitor.watcher.alerts.grouping import Family
from monitor.watcher.alerts.records import Concern, Finding, Notice, Role
from monitor.watcher.alerts.silences import Silences

# A job that fails again this soon after its recovery is flapping, and stays in its alert.
FLAP_WINDOW = HOUR
# A job with ever new causes has something in its message that varies, and they count as repeats.
_CAUSES_REMEMBERED = 10
_UNFINISHED_REMEMBERED = 100

ConcernKey = tuple[int, str]
"""A job's id and a rule's name."""


class Route(Protocol):
    @property
    def notify(self) -> tuple[str, ...]: ...
    @property
    def after(self) -> int: ...


class Concerns(dict[ConcernKey, Concern]):
    """The concerns of one repository, and which of them keep each alert open."""

    def __init__(self, concerns: Iterable[Concern]) -> None:
        super().__init__(((c.job_id, c.rule), c) for c in concerns)
        self.open_in: dict[int | None, set[ConcernKey]] = defaultdict(set)
        for key, concern in self.items():
            if concern.is_open:
                self.open_in[concern.alert_id].add(key)

    def release(self, key: ConcernKey) -> None:
        alert_id = self[key].alert_id
        self.open_in[alert_id].discard(key)
        if not self.open_in[alert_id]:
            del self.open_in[alert_id]


@dataclass
class Decisions:
    findings: list[Finding] = field(default_factory=list)
    notices: list[Notice] = field(default_factory=list)
    opened: dict[int, Finding] = field(default_factory=dict)
    """New alerts, with their first findings."""
    leads: dict[int, int] = field(default_factory=dict)
    """Alerts that have news, which ends an acknowledgement, and the findings that they show."""
    alerts: set[int] = field(default_factory=set)
    """Those that may have opened or closed."""
    concerns: set[ConcernKey] = field(default_factory=set)
    mended: dict[ConcernKey, float] = field(default_factory=dict)
    overtaken: set[int] = field(default_factory=set)
    """Alerts whose recovery, if it has not been mailed yet, is no longer true."""


class Engine:
    def __init__(
        self,
        concerns: Concerns,
        families: Mapping[str, Family],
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
        self._unmended: dict[ConcernKey, list[Finding]] = defaultdict(list)

    def flawed(self, finding: Finding, route: Route, *, unfinished: bool = False) -> None:
        key = finding.job_id, finding.rule
        concern = self._concerns.get(key)
        if concern is None or (concern.mended_at or self._now) < self._now - FLAP_WINDOW:
            streak = concern.streak if concern else 0
            concern = self._concerns[key] = Concern(*key, self._now, streak=streak)
        concern.streak += 1
        concern.touched_at = self._now
        concern.order = max(concern.order, finding.order)
        if unfinished and finding.attempt_id:
            concern.unfinished = [*concern.unfinished[-_UNFINISHED_REMEMBERED:], finding.attempt_id]
        finding.facts.in_a_row = concern.streak
        self._record(finding)
        self._unmended[key].append(finding)
        self.decisions.concerns.add(key)
        if concern.streak < route.after:
            finding.waived = f"{concern.streak} in a row, and the rule waits for {route.after}"
        else:
            self._route(finding, concern, route.notify)

    def announce(self, finding: Finding, receivers: Iterable[str]) -> None:
        """Tell of something that has no recovery."""
        self._record(finding)
        family = self._family(finding)
        alert_id = finding.alert_id = family.alert_for(finding) or self._open(finding)
        family.add(finding, ())
        for receiver in receivers:
            self._notify(alert_id, finding.id, receiver, Role.NEWS)

    def mend(self, key: ConcernKey, recovery: Finding | None) -> None:
        """End a concern; without a `recovery` to tell of, in silence."""
        concern = self._concerns[key]
        self.decisions.concerns.add(key)
        at = recovery.at if recovery else self._now
        self.decisions.mended.setdefault(key, at)
        for finding in self._unmended.pop(key, ()):
            finding.mended_at = at
        concern.streak, concern.unfinished = 0, []
        if concern.alert_id is None:
            del self._concerns[key]
        elif concern.is_open:
            self._concerns.release(key)
            concern.mended_at = self._now
            self.decisions.alerts.add(concern.alert_id)
            if recovery:
                self._tell_recovery(concern.alert_id, concern, recovery)

    def has_concern(self, key: ConcernKey) -> bool:
        return key in self._concerns

    def forget(self, key: ConcernKey) -> None:
        self.mend(key, None)
        self._concerns.pop(key, None)

    def remind(self, key: ConcernKey) -> None:
        concern = self._concerns[key]
        concern.touched_at = self._now
        self.decisions.concerns.add(key)
        if concern.alert_id and concern.finding_id:
            for receiver in concern.receivers:
                self._notify(concern.alert_id, concern.finding_id, receiver, Role.REMINDER)

    def _route(self, finding: Finding, concern: Concern, receivers: Iterable[str]) -> None:
        family = self._family(finding)
        alert_id = family.alert_for(finding) or concern.alert_id or self._open(finding)
        finding.alert_id = alert_id
        # A relapse that folds into another fault leaves the thread that told of the recovery.
        is_known = (
            finding.key in concern.causes or len(concern.causes) >= _CAUSES_REMEMBERED
        ) and (concern.is_open or alert_id == concern.alert_id)
        roles = []
        for receiver in dict.fromkeys(receivers):
            role, derived = family.role_of(finding, receiver, self._is_being_told)
            if not derived and is_known and receiver in concern.receivers:
                role = Role.REPEAT
            roles.append((receiver, role, derived))
            self._notify(alert_id, finding.id, receiver, role, derived)
            if role == Role.NEWS and not derived:
                self.decisions.leads[alert_id] = finding.id
        family.add(finding, roles)
        if told := [receiver for receiver, _, derived in roles if not derived]:
            self._hold_open(alert_id, concern, finding, told)

    def _hold_open(
        self, alert_id: int, concern: Concern, finding: Finding, told: list[str]
    ) -> None:
        key = concern.job_id, concern.rule
        if concern.is_open and concern.alert_id:
            self._concerns.release(key)
            self.decisions.alerts.add(concern.alert_id)
        elif concern.alert_id and concern.alert_id != alert_id:
            self.decisions.overtaken.add(concern.alert_id)
        concern.alert_id, concern.finding_id, concern.mended_at = alert_id, finding.id, None
        concern.receivers = list(dict.fromkeys([*concern.receivers, *told]))
        others = [cause for cause in concern.causes if cause != finding.key]
        concern.causes = [*others, finding.key][-_CAUSES_REMEMBERED:]
        self._concerns.open_in[alert_id].add(key)
        self.decisions.alerts.add(alert_id)

    def _tell_recovery(self, alert_id: int, concern: Concern, recovery: Finding) -> None:
        still_open = self._concerns.open_in.get(alert_id, ())
        relieved = [
            receiver
            for receiver in concern.receivers
            if not any(receiver in self._concerns[key].receivers for key in still_open)
        ]
        if relieved:
            recovery.alert_id, recovery.mended_at = alert_id, self._now
            self._record(recovery)
        for receiver in relieved:
            self._notify(alert_id, recovery.id, receiver, Role.RECOVERY)

    def _is_being_told(self, cause: Finding) -> bool:
        """A cause that has recovered, or is silenced, excuses no consequence."""
        concern = self._concerns.get((cause.job_id, cause.rule))
        is_hushed = self._silences and self._silences.hush(cause, self._now)
        return concern is not None and concern.is_open and not is_hushed

    def _family(self, finding: Finding) -> Family:
        return self._families.setdefault(finding.family, Family()) if finding.family else Family()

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
        notice = Notice(alert_id, finding_id, receiver, role, derived, self._new_id("notices"))
        self.decisions.notices.append(notice)
