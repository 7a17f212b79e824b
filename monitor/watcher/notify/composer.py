"""Makes mails of what is ready, and freezes them, so that a retry sends the very same."""

from collections.abc import Sequence
from hashlib import blake2b

from sqlalchemy import Connection

from monitor.watcher.alerts.records import Finding, PendingNotification, Thread, says_recovered
from monitor.watcher.notify.channels.base import Channel
from monitor.watcher.notify.due import Ready
from monitor.watcher.notify.rendering import RenderedMessage, Templates, minimal_message
from monitor.watcher.notify.template_data import (
    TemplateData,
    alert_report,
    digest_report,
    with_messages,
)
from monitor.watcher.records import WATCHER
from monitor.watcher.settings.watching import WatchSettings
from monitor.watcher.state.notifications import Notifications
from monitor.watcher.state.outbox import OutboxMessage, freeze
from monitor.watcher.views.finding import FindingView


class Composer:
    """For one receiver."""

    def __init__(
        self, name: str, settings: WatchSettings, channel: Channel, templates: Templates
    ) -> None:
        self._name = name
        self._receiver = settings.receivers[name]
        self._settings = settings
        self._channel = channel
        self._templates = templates

    @property
    def destination(self) -> str:
        """Changes when a frozen mail would no longer be the right one for this receiver."""
        receiver = self._receiver
        aim = receiver.channel, receiver.error_text, self._channel.recipients(receiver)
        smtp = self._settings.smtp
        sender = str(smtp.sender) if smtp and receiver.channel == "mail" else ""
        return blake2b(repr((aim, sender)).encode(), digest_size=8).hexdigest()

    def view(self, finding: Finding) -> FindingView:
        zone = self._settings.zone_of(finding.facts.repository)
        return FindingView(finding, zone, self._receiver.error_text)

    def compose(
        self, connection: Connection, ready: Ready, now: float, hurry: bool
    ) -> list[tuple[int, RenderedMessage]]:
        notices, url = Notifications(connection, self._name), self._settings.http.url
        singles = dict(ready.alerts)
        alerts = {id_: owed for id_, owed in singles.items() if not owed[0].finding.facts.summary}
        made = []
        if alerts:
            rate_limit = notices.rate_limit()
            oldest = min(owed[-1].finding.found_at for owed in alerts.values())
            if rate_limit.wants_digest(len(alerts), oldest, now, hurry):
                report = digest_report(alerts.values(), self.view, url)
                made.append(self._freeze(connection, report, list(alerts.values()), ready, now))
                singles = {id_: owed for id_, owed in singles.items() if id_ not in alerts}
            notices.save_rate_limit(rate_limit)
        for alert_id, owed in singles.items():
            wanted = {finding.id: finding for finding in with_messages(owed)}
            for finding_id, message in notices.messages(wanted).items():
                wanted[finding_id].message = message
            report = alert_report(owed, ready.threads.get(alert_id), self.view, url)
            made.append(self._freeze(connection, report, [owed], ready, now))
        return made

    def _freeze(
        self,
        connection: Connection,
        report: TemplateData,
        alerts: Sequence[Sequence[PendingNotification]],
        ready: Ready,
        now: float,
    ) -> tuple[int, RenderedMessage]:
        rendered, channel = self._templates.render(report), self._channel
        message_id = channel.new_message_id()
        threads = {}
        for owed in alerts:
            alert_id, recovered = owed[0].notification.alert_id, says_recovered(owed)
            old = ready.threads.get(alert_id, Thread(message_id, now))
            threads[alert_id] = Thread(old.message_id, now, recovered, old.recoveries + recovered)
        roots = {thread.message_id for thread in threads.values()}
        reply_to = roots.pop() if len(roots) == 1 and message_id not in roots else None
        content, minimal = (
            channel.encode(form, self._receiver, message_id, reply_to, now)
            for form in (rendered, minimal_message(report))
        )
        is_trouble = all(owed[0].finding.kind == WATCHER for owed in alerts)
        mail = OutboxMessage(
            id=0,
            receiver=self._name,
            message_id=message_id,
            subject=rendered.subject,
            destination=self.destination,
            made_at=now,
            is_trouble=is_trouble,
            content=content,
            minimal=minimal,
        )
        freeze(connection, mail, channel.recipients(self._receiver))
        notices = Notifications(connection, self._name)
        notices.set((o for owed in alerts for o in owed), mail_id=mail.id)
        notices.save_threads(threads)
        return mail.id, rendered
