"""Alerts as people see and acknowledge them."""

from dataclasses import dataclass

from sqlalchemy import ColumnElement, Connection, func, select, update

from monitor.common.errors import UsageError
from monitor.watcher.alerts.findings import RECOVERY
from monitor.watcher.alerts.records import Finding
from monitor.watcher.state.decisions import FINDING_COLUMNS, finding_from
from monitor.watcher.state.store import Store
from monitor.watcher.state.tables import alerts, findings

_a = alerts.c


@dataclass(frozen=True)
class Alert:
    id: int
    opened_at: float
    closed_at: float | None
    acknowledged_at: float | None
    acknowledged_by: str | None
    findings: int
    lead: Finding

    @property
    def state(self) -> str:
        return "closed" if self.closed_at else "acknowledged" if self.acknowledged_at else "open"


def open_alerts(connection: Connection, most: int | None = None) -> list[Alert]:
    return _alerts(connection, _a.closed_at.is_(None), most)


def alerts_since(connection: Connection, since: float, most: int | None = None) -> list[Alert]:
    """Those that were open at any time since."""
    return _alerts(connection, _a.closed_at.is_(None) | (_a.closed_at >= since), most)


def require_alert(connection: Connection, alert_id: int) -> Alert:
    if 0 < alert_id < 2**63 and (found := _alerts(connection, _a.id == alert_id, 1)):
        return found[0]
    raise UsageError(f"There is no alert {alert_id}. `loadwatch alerts` lists them.")


def acknowledge(store: Store, alert_id: int, by: str, now: float) -> None:
    with store.editing() as connection:
        if require_alert(connection, alert_id).closed_at:
            raise UsageError(f"Alert {alert_id} has already closed.")
        this = update(alerts).where(_a.id == alert_id)
        connection.execute(this.values(acknowledged_at=now, acknowledged_by=by))


def _alerts(connection: Connection, wanted: ColumnElement[bool], most: int | None) -> list[Alert]:
    """The newest first."""
    own = findings.alias()
    count = select(func.count()).where(own.c.alert_id == _a.id, own.c.key != RECOVERY)
    query = (
        select(_a.id, _a.opened_at, _a.closed_at, _a.acknowledged_at, _a.acknowledged_by)
        .add_columns(count.scalar_subquery(), *FINDING_COLUMNS)
        .join_from(alerts, findings, findings.c.id == _a.lead_id)
        .where(wanted)
        .order_by(_a.id.desc())
        .limit(most)
    )
    return [
        Alert(row[0], row[1], row[2], row[3], row[4], row[5], finding_from(row[6:]))
        for row in connection.execute(query)
    ]
