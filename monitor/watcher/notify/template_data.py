"""Arranges what a receiver is owed for the templates: what leads, and what is only named."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from monitor.watcher.alerts.records import (
    Finding,
    PendingNotification,
    Role,
    Thread,
    says_recovered,
)
from monitor.watcher.records import SESSION
from monitor.watcher.views.finding import FindingView

MOST_LISTED = 20
_MOST_MESSAGES = 5

View = Callable[[Finding], FindingView]


@dataclass
class Group:
    """The items of a digest that share a cause."""

    heading: str
    why: str
    items: list[FindingView]


@dataclass
class TemplateData:
    """Its fields are the names that a template can use."""

    template: str
    tag: str
    """The repository, for the subject."""
    items: list[FindingView]
    """Everything that is wrong or was, with the most telling first."""
    recoveries: list[FindingView]
    lead: FindingView
    link: str = ""
    reminder: bool = False
    flapping: bool = False
    more: int = 0
    """How many other items are failures in their own right."""
    groups: list[Group] = field(default_factory=list)
    summary: dict[str, Any] | None = None

    @property
    def others(self) -> list[FindingView]:
        return [item for item in self.items if item is not self.lead]

    @property
    def needs_list(self) -> bool:
        """The body cannot name everything, so a CSV file does."""
        return self.template == "digest" or len(self.others) > MOST_LISTED


def alert_report(
    owed: Sequence[PendingNotification], thread: Thread | None, view: View, url: str | None
) -> TemplateData:
    """`owed` are the notices of one alert, in the order made."""
    violations = _violations(owed)
    items = [view(o.finding) for o in violations]
    recovered = [view(o.finding) for o in owed if o.notification.role == Role.RECOVERY][-1:]
    recoveries = recovered if says_recovered(owed) else []
    roles = {o.notification.role for o in violations}
    leads_with_recovery = recoveries and not (items and (thread is None or Role.NEWS in roles))
    lead = recoveries[0] if leads_with_recovery else items[0]
    summary = owed[0].finding.facts.summary
    return TemplateData(
        template="summary" if summary else "recovery" if leads_with_recovery else "alert",
        tag=lead.repository or "loadwatch",
        items=items,
        recoveries=recoveries,
        lead=lead,
        link=(url and (url.rstrip("/") + ("/" if summary else f"/alerts/{lead.alert}"))) or "",
        reminder=roles == {Role.REMINDER},
        flapping=bool(thread and thread.recoveries),
        more=max(0, sum(not o.notification.derived for o in violations) - 1),
        summary=summary,
    )


def digest_report(
    alerts: Iterable[Sequence[PendingNotification]], view: View, url: str | None
) -> TemplateData:
    items, recoveries = [], []
    grouped: dict[tuple[str, ...], list[FindingView]] = defaultdict(list)
    for owed in alerts:
        first = None
        for violation in _violations(owed):
            items.append(item := view(violation.finding))
            # A consequence stands under its cause.
            own = item.predicate, violation.finding.key if item.cause else ""
            first = first or own
            grouped[first if violation.notification.derived else own].append(item)
        if says_recovered(owed):
            recoveries += [view(o.finding) for o in owed if o.notification.role == Role.RECOVERY][
                -1:
            ]
    groups = [_group(members) for members in sorted(grouped.values(), key=len, reverse=True)]
    repositories = sorted({item.repository or "loadwatch" for item in items + recoveries})
    tag = ", ".join(repositories) if len(repositories) <= 3 else f"{len(repositories)} repositories"
    lead = groups[0].items[0] if groups else recoveries[0]
    return TemplateData("digest", tag, items, recoveries, lead, url or "", groups=groups)


def with_messages(owed: Sequence[PendingNotification]) -> list[Finding]:
    """The findings whose whole message goes with the mail: one for each of the first causes."""
    by_cause: dict[str, Finding] = {}
    for violation in _violations(owed):
        if not (violation.notification.derived and by_cause):
            by_cause.setdefault(violation.finding.key, violation.finding)
    return list(by_cause.values())[:_MOST_MESSAGES]


def _violations(owed: Sequence[PendingNotification]) -> list[PendingNotification]:
    """Each once, however many rules or reminders name it: news, then the deepest, then the last."""

    def rank(o: PendingNotification) -> tuple[object, ...]:
        facts = o.finding.facts
        depth = len(facts.ancestors) + (o.finding.kind == SESSION)
        return (
            o.notification.role != Role.NEWS,
            o.notification.derived,
            facts.stopped or facts.vague,
            -depth,
            -o.finding.at,
            -o.notification.id,
        )

    unique: dict[object, PendingNotification] = {}
    for o in sorted((o for o in owed if o.notification.role != Role.RECOVERY), key=rank):
        finding = o.finding
        unique.setdefault((finding.attempt_id or -finding.id, finding.key), o)
    return list(unique.values())


def _group(items: list[FindingView]) -> Group:
    first = items[0]
    if not first.noun:
        return Group(f"{len(items):,} about the watcher itself", "", items)
    return Group(f"{first.predicate.capitalize()} ({len(items):,})", first.cause, items)
