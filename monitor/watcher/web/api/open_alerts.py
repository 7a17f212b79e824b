"""Keeps the open alerts as JSON, because making thousands anew takes too long for each call."""

from pydantic_core import to_json
from sqlalchemy import Connection

from monitor.watcher.settings.watching import WatchSettings
from monitor.watcher.state.alerts import Alert, alerts_by_id
from monitor.watcher.state.lookups.alerts import AlertVersion, open_alert_versions
from monitor.watcher.views.documents import alert_document

_MOST_KEPT = 10_000


class OpenAlertsCache:
    """Every call reads each alert's version from the state, so nothing stale is ever given."""

    def __init__(self) -> None:
        # One value, replaced whole, so that calls in several threads need no lock.
        self._kept: tuple[WatchSettings | None, dict[AlertVersion, bytes]] = None, {}

    def documents(
        self,
        connection: Connection,
        settings: WatchSettings,
        now: float,
        most: int | None,
        skipped: int,
    ) -> list[bytes]:
        """Of the open alerts, the gravest first."""
        made_with, kept = self._kept
        kept = kept if made_with is settings else {}
        versions = open_alert_versions(connection, now, most, skipped)
        missing = {id_: version for id_, version in versions.items() if version not in kept}
        fresh = alerts_by_id(connection, list(missing), now)
        made = {missing[alert.id]: to_json(alert_document(alert, settings)) for alert in fresh}
        found = {v: text for v in versions.values() if (text := kept.get(v) or made.get(v))}
        changing = {missing[alert.id] for alert in fresh if _changes_by_itself(alert)}
        lasting = {v: text for v, text in found.items() if v not in changing}
        if most is not None or skipped:  # A part of the list does not tell which others have gone.
            lasting = dict([*(kept | lasting).items()][-_MOST_KEPT:])
        self._kept = settings, lasting
        return list(found.values())


def _changes_by_itself(alert: Alert) -> bool:
    """Its words depend on the time or on its plan run, which its version does not show."""
    facts = alert.lead.facts
    return facts.since is not None or facts.plan_run is not None
