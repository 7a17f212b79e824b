"""The morning summary: what ran, what failed and what is still open."""

from typing import Any

from sqlalchemy import Connection

from monitor.common.clock import DAY, local_time
from monitor.watcher.alerts.engine import Engine
from monitor.watcher.alerts.findings import own_finding
from monitor.watcher.alerts.records import Facts
from monitor.watcher.alerts.rule_states import RuleStates
from monitor.watcher.config import WatcherConfig
from monitor.watcher.state.alerts import alerts_since
from monitor.watcher.state.decisions import store_decisions
from monitor.watcher.state.health import Health
from monitor.watcher.state.lookups.summary import count_sessions
from monitor.watcher.state.store import Ids, Store, read_mark, write_mark
from monitor.watcher.views.finding import FindingView

_MOST_ALERTS = 50


def make_summary(store: Store, config: WatcherConfig, health: Health, now: float) -> bool:
    """Queue the summary if its time has come. Those missed during a stop become one."""
    settings = config.summary
    if settings is None or not all(r.ready or r.error for r in health.repositories.values()):
        return False
    zone = settings.timezone or config.zone_of("")
    with store.writing() as connection:
        mark = read_mark(connection, "", "summary")
        if mark is None or mark["after"] > now:
            write_mark(connection, "", "summary", {"after": now, "covers": now - DAY})
            return False
        if settings.at.after(mark["after"], zone) > now:
            return False
        figures = _figures(connection, config, health, mark["covers"], now)
        figures["since"] = local_time(mark["covers"], zone)
        failed = sum(repository["failed"] for repository in figures["repositories"])
        title = f"{failed:,} failed, {figures['open']:,} open"
        facts = Facts("Summary:", "", title, title, summary=figures)
        finding = own_finding("summary", "info", facts, now)
        engine = Engine(RuleStates(), Ids(connection), now)
        engine.announce(finding, settings.notify)
        store_decisions(connection, "", engine.decisions, RuleStates(), now)
        write_mark(connection, "", "summary", {"after": now, "covers": now})
    return True


def _figures(
    connection: Connection, config: WatcherConfig, health: Health, since: float, now: float
) -> dict[str, Any]:
    repositories = [
        {"name": name, "readable": its.up, **count_sessions(connection, name, since)._asdict()}
        for name, its in health.repositories.items()
    ]
    alerts = [
        alert for alert in alerts_since(connection, since, now) if not alert.lead.facts.summary
    ]
    alerts.sort(key=lambda alert: alert.closed_at is not None)
    listed = []
    for alert in alerts[:_MOST_ALERTS]:
        # No error text, so that the one summary suits every receiver.
        item = FindingView(alert.lead, config.zone_of(alert.lead.facts.repository), "none")
        listed.append(
            {
                "id": alert.id,
                "state": alert.state,
                "headline": item.headline,
                "time": item.time,
                "number": item.number,
                "findings": alert.findings,
            }
        )
    return {
        "repositories": repositories,
        "alerts": listed,
        "unlisted": len(alerts) - len(listed),
        "open": sum(alert.closed_at is None for alert in alerts),
    }
