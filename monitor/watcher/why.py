"""Why a mail was or was not sent for a session."""

from collections.abc import Iterator
from dataclasses import dataclass

from sqlalchemy import Connection, select

from monitor.common.clock import local_time
from monitor.common.codes import status_word
from monitor.watcher.alerts.findings import RECOVERY
from monitor.watcher.alerts.records import Finding, Role
from monitor.watcher.config import WatcherConfig
from monitor.watcher.records import Attempt
from monitor.watcher.rules.registry import RuleSet
from monitor.watcher.settings.match import Labels
from monitor.watcher.state.decisions import FINDING_COLUMNS, finding_from
from monitor.watcher.state.ledger import Ledger
from monitor.watcher.state.store import Store
from monitor.watcher.state.tables import deliveries, findings, mails, notices


@dataclass(frozen=True)
class Explanation:
    repository: str
    name: str
    number: int | None
    status: str
    time: str
    reasons: list[str]


def explain_attempts(
    config: WatcherConfig, store: Store, kind: str, number: int
) -> list[Explanation]:
    """One for each attempt with this number, in any repository."""
    explanations = []
    for repository in config.repositories:
        for attempt in sorted(
            Ledger(store, repository).entries(kind, [number]), key=lambda a: a.id
        ):
            with store.reading() as connection:
                reasons = list(_reasons(connection, config, repository, attempt))
            gone = not (attempt.finished or attempt.current)
            status = "gone" if gone else status_word(attempt.status)
            time = local_time(attempt.at, config.zone_of(repository))
            explanations.append(
                Explanation(repository, attempt.name, number, status, time, reasons)
            )
    return explanations


def _reasons(
    connection: Connection, config: WatcherConfig, repository: str, attempt: Attempt
) -> Iterator[str]:
    if attempt.silent:
        yield "It ended before the watcher's first start. `watch --since` reports such history."
        return
    query = select(*FINDING_COLUMNS).where(findings.c.attempt_id == attempt.id)
    found = [finding_from(row) for row in connection.execute(query.order_by(findings.c.id))]
    for finding in found:
        verdict = "it is a recovery" if finding.key == RECOVERY else f"it {finding.facts.predicate}"
        if finding.waived:
            yield f"Rule {finding.rule}: {verdict}, but that is only {finding.waived}."
        for fate in _fates(connection, config, finding):
            yield f"Rule {finding.rule}: {verdict} (alert {finding.alert_id}). {fate}"
    labels = Labels.of(repository, attempt)
    applied = {rule.name for rule in RuleSet(config.rules).rules_for(labels)}
    for rule in config.rules:
        if any(finding.rule == rule.name for finding in found):
            continue
        if rule.name in applied:
            yield f"Rule {rule.name}: found nothing wrong{'' if attempt.finished else ' so far'}."
        elif rule.applies_to(labels):
            yield f"Rule {rule.name}: an earlier rule with `final` keeps it off this job."
        else:
            excluded = labels.kind in rule.subjects and rule.match.matches(labels)
            yield f"Rule {rule.name}: {'excludes' if excluded else 'does not match'} it."


def _fates(connection: Connection, config: WatcherConfig, finding: Finding) -> Iterator[str]:
    zone = config.zone_of(finding.repository)
    query = select(notices).where(notices.c.finding_id == finding.id).order_by(notices.c.id)
    for notification in connection.execute(query).all():
        who = notification.receiver
        if notification.mail_id:
            joined = select(deliveries, mails.c.subject).join(
                mails, mails.c.id == notification.mail_id
            )
            for d in connection.execute(joined.where(deliveries.c.mail_id == notification.mail_id)):
                outcome = (
                    f"sent at {local_time(d.settled_at, zone)}"
                    if d.state == "sent"
                    else f"{d.state} after {d.tries} tries: {d.error or 'no answer yet'}"
                )
                yield f"Named in '{d.subject}' to {who} ({d.recipient}), {outcome}."
        elif notification.waived:
            yield f"Not mailed to {who}: {notification.waived}."
        elif notification.role == Role.CONSEQUENCE:
            yield f"Not mailed to {who}: it follows from a cause that the alert has already told."
        elif notification.due_at:
            until = local_time(notification.due_at, zone)
            yield f"Held for {who} until {until}, by {notification.held_for}."
        else:
            yield f"Queued for {who}: waiting for the server, a digest's turn or the watcher."
