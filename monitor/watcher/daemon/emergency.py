"""Tells of a fault that keeps the watcher from working, past the outbox, which may be the fault."""

import logging
import socket
import threading
import time
from collections import defaultdict

from monitor.common.clock import HOUR, MINUTE, Clock
from monitor.common.database import explain
from monitor.common.interval import Interval
from monitor.watcher.alerts.findings import own_finding
from monitor.watcher.alerts.records import Facts
from monitor.watcher.notify.channels.registry import Outlet, outlets
from monitor.watcher.notify.rendering import RenderedMessage
from monitor.watcher.notify.template_data import TemplateData
from monitor.watcher.settings.watching import WatchSettings
from monitor.watcher.views.finding import FindingView

log = logging.getLogger(__name__)

# On a full disk, work that writes fails and work that only reads does not.
_OVER_AFTER = 5
_RETRY_AFTER = MINUTE
_CONSEQUENCE = (
    "Failures may go unreported until this is repaired. The watcher keeps trying, and will then "
    "catch up. This message is repeated every hour while the fault lasts."
)


class EmergencyNotifier:
    """Sends a lasting fault straight to the receivers, and again every hour."""

    def __init__(self, ticks: Clock) -> None:
        self._fault_over = Interval(_OVER_AFTER, ticks)
        self._outage = Interval(0, ticks)
        self._pauses: dict[str, Interval] = defaultdict(lambda: Interval(_RETRY_AFTER, ticks))
        self._senders: dict[str, threading.Thread] = {}

    def observe(self, fault: str | None, settings: WatchSettings) -> None:
        """To be called every second."""
        if fault is None:
            return
        if self._fault_over.is_due:
            self._outage.restart(settings.alerts.outage_after)
        self._fault_over.restart()
        if not self._outage.is_due:
            return
        for name in settings.trouble_receivers:
            is_busy = name in self._senders and self._senders[name].is_alive()
            if self._pauses[name].is_due and not is_busy:
                self._pauses[name].restart(_RETRY_AFTER)
                self._senders[name] = threading.Thread(
                    target=self._tell, args=(name, fault, settings), name="emergency", daemon=True
                )
                self._senders[name].start()

    def _tell(self, name: str, fault: str, settings: WatchSettings) -> None:
        try:
            outlet = next(outlet for outlet in outlets(settings) if name in outlet.receivers)
            _send(outlet, name, _rendered(fault, settings, name))
        except Exception as error:
            log.error("Could not tell %s of the fault: %s", name, explain(error))
            log.debug("It came from here", exc_info=True)
        else:
            log.info("Told %s of the fault", name)
            self._pauses[name].restart(HOUR)


def _send(outlet: Outlet, name: str, rendered: RenderedMessage) -> None:
    refusals = list(outlet.send_once(name, rendered).values())
    if None not in refusals:
        raise ConnectionError(refusals[0])


def _rendered(fault: str, settings: WatchSettings, name: str) -> RenderedMessage:
    title, now = f"Loadwatch on {socket.gethostname()} cannot work", time.time()
    text = f"{fault.rstrip('.')}.\n\n{_CONSEQUENCE}\n"
    facts = Facts("Watcher trouble:", "", title, title, text)
    finding = own_finding("fault", "critical", facts, now)
    item = FindingView(finding, settings.zone_of(""), settings.receivers[name].error_text)
    report = TemplateData("alert", "loadwatch", [item], [], item)
    return RenderedMessage(report, f"[loadwatch] Watcher trouble: {title}", text)
