"""Stores what the alert engine decides, and gives it what it decided before."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import fields
from typing import Any, cast

from sqlalchemy import Connection, Executable, bindparam, delete, select, update

from monitor.common.clock import DAY
from monitor.common.rows import RowMap, insert, upsert
from monitor.watcher.alerts.engine import Decisions, RuleStates
from monitor.watcher.alerts.grouping import AlertGroup
from monitor.watcher.alerts.records import Facts, Finding, Notification, Role, RuleState
from monitor.watcher.state.acknowledgements import end_acknowledgements, refresh_acknowledged
from monitor.watcher.state.store import chunks, read_mark, write_mark
from monitor.watcher.state.tables import (
    OPEN_FINDING,
    UNCOMPOSED,
    alerts,
    concerns,
    findings,
    notices,
)

NOTIFICATION = RowMap(Notification, notices)
_FINDING = RowMap(Finding, findings, without=["message"])
FINDING_COLUMNS = _FINDING.columns

_CLOSINGS = "closings"
_f, _n = findings.c, notices.c
_KIN = (
    select(*FINDING_COLUMNS)
    .where(_f.family.in_(bindparam("families", expanding=True)), _f.alert_id.is_not(None))
    .order_by(_f.id)
)
_ROLES = select(_n.finding_id, _n.receiver, _n.role, _n.derived).where(
    _n.finding_id.in_(bindparam("ids", expanding=True))
)
_MEND = (
    update(findings)
    .where(_f.job_id == bindparam("job"), _f.rule == bindparam("name"), _f.mended_at.is_(None))
    .values(mended_at=bindparam("at_time"))
)
_FORGET = delete(concerns).where(
    concerns.c.job_id == bindparam("job"), concerns.c.rule == bindparam("name")
)
_OVERTAKE = (
    update(notices)
    .where(_n.alert_id == bindparam("alert"), _n.role == Role.RECOVERY.value, UNCOMPOSED)
    .values(waived="the job had failed again")
)
_ALERT = update(alerts).where(alerts.c.id == bindparam("alert"))
_UNACKNOWLEDGED = {"acknowledged_at": None, "acknowledged_by": None}
_LEAD = _ALERT.values(lead_id=bindparam("lead"))
_CLOSE = _ALERT.values(closed_at=bindparam("now"), **_UNACKNOWLEDGED)
_REOPEN = _ALERT.values(closed_at=None)
_FACTS = [(field.name, field.default) for field in fields(Facts)]


def finding_from(row: Sequence[Any]) -> Finding:
    """From the values of FINDING_COLUMNS."""
    finding = _FINDING.load(row)
    finding.facts = Facts(**cast("dict[str, Any]", finding.facts))
    return finding


def notification_from(row: Sequence[Any]) -> Notification:
    """From the values of NOTIFICATION.columns."""
    notification = NOTIFICATION.load(row)
    notification.role = Role(notification.role)
    return notification


def load_rule_states(connection: Connection, repository: str) -> RuleStates:
    values = connection.scalars(select(concerns.c.value).where(concerns.c.repository == repository))
    return RuleStates(RuleState(**value | {"order": tuple(value["order"])}) for value in values)


def load_groups(
    connection: Connection, repository: str, names: Collection[str], now: float
) -> dict[str, AlertGroup]:
    # Numbers come again after a counter reset, so kin must be recent.
    kin = [
        finding_from(row)
        for chunk in chunks(names)
        for row in connection.execute(_KIN, {"families": chunk})
        if row.repository == repository and row.found_at > now - 2 * DAY
    ]
    roles = defaultdict(list)
    for chunk in chunks([finding.id for finding in kin]):
        for finding_id, receiver, role, derived in connection.execute(_ROLES, {"ids": chunk}):
            roles[finding_id].append((receiver, Role(role), derived))
    families: dict[str, AlertGroup] = defaultdict(AlertGroup)
    for finding in kin:
        families[str(finding.family)].add(finding, roles[finding.id])
    return families


def store_decisions(
    connection: Connection, repository: str, decisions: Decisions, live: RuleStates, now: float
) -> None:
    def for_each(statement: Executable, values: list[dict[str, Any]]) -> None:
        if values:
            connection.execute(statement, values)

    mended = decisions.mended.items()
    for_each(_MEND, [{"job": job, "name": rule, "at_time": at} for (job, rule), at in mended])
    insert(connection, findings, list(map(_finding_row, decisions.findings)))
    save_notifications(connection, decisions.notices)
    for_each(_OVERTAKE, [{"alert": alert} for alert in decisions.overtaken])

    opened, leads = decisions.opened, decisions.leads
    new_alerts = [
        {
            "id": id_,
            "repository": repository,
            "lead_id": leads.get(id_, f.id),
            "opened_at": now,
            "closed_at": None if id_ in live.open_in else now,
        }
        for id_, f in opened.items()
    ]
    insert(connection, alerts, new_alerts)
    older = decisions.alerts - opened.keys()
    for_each(_LEAD, [{"alert": a, "lead": lead} for a, lead in leads.items() if a not in opened])
    for_each(_CLOSE, [{"alert": alert, "now": now} for alert in older - live.open_in.keys()])
    for_each(_REOPEN, [{"alert": alert} for alert in older if alert in live.open_in])
    end_acknowledgements(connection, older - live.open_in.keys(), now)
    refresh_acknowledged(connection, older & live.open_in.keys())

    kept = [live[key] for key in decisions.concerns if key in live]
    rows = [
        {"job_id": c.job_id, "rule": c.rule, "repository": repository, "value": _as_dict(c)}
        for c in kept
    ]
    upsert(connection, concerns, rows)
    gone = [key for key in decisions.concerns if key not in live]
    for_each(_FORGET, [{"job": job, "name": rule} for job, rule in gone])


def close_by_hand(
    connection: Connection, repository: str, alert_id: int, by: str, reason: str, now: float
) -> None:
    """Forget the alert's rule states, so that no success is called its recovery."""
    states = [
        s for s in load_rule_states(connection, repository).values() if s.alert_id == alert_id
    ]
    if states:
        connection.execute(_FORGET, [{"job": s.job_id, "name": s.rule} for s in states])
    unresolved = update(findings).where(_f.alert_id == alert_id, OPEN_FINDING)
    connection.execute(unresolved.values(closed_as=f"{by} closed its alert"))
    closing = _CLOSE.values(closed_by=by, closing_note=reason)
    connection.execute(closing, {"alert": alert_id, "now": now})
    end_acknowledgements(connection, [alert_id], now)
    write_mark(connection, repository, _CLOSINGS, count_closings(connection, repository) + 1)


def count_closings(connection: Connection, repository: str) -> int:
    """It grows with each closing by hand, after which rule states must be loaded again."""
    return int(read_mark(connection, repository, _CLOSINGS) or 0)


def save_notifications(connection: Connection, new: Sequence[Notification]) -> None:
    rows = [
        NOTIFICATION.row(n)
        | {
            "role": n.role.value,
            "due_at": None if n.role == Role.CONSEQUENCE else 0,
            "passed_to_fallback": False,
        }
        for n in new
    ]
    insert(connection, notices, rows)


def _finding_row(f: Finding) -> dict[str, Any]:
    facts = {name: v for name, default in _FACTS if (v := getattr(f.facts, name)) != default}
    return _FINDING.row(f) | {"facts": facts, "message": f.message}


def _as_dict(rule_state: RuleState) -> dict[str, Any]:
    return {name: getattr(rule_state, name) for name in RuleState.__slots__}
