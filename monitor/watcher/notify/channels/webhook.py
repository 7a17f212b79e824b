"""JSON over HTTP. The payload is documented, and only ever gains fields."""

import json
from datetime import UTC, datetime

from monitor.common.http import CallFailed, call
from monitor.common.mail.refusals import Refusal, ServerUnavailable
from monitor.common.masking import mask
from monitor.watcher.notify.channels.direct import DirectChannel, Payload
from monitor.watcher.notify.rendering import RenderedMessage
from monitor.watcher.settings.receivers import Webhook
from monitor.watcher.views.documents import FindingDocument, finding_document
from monitor.watcher.views.finding import FindingView

_VERSION = 1
_SERVER_BROKE = 500
# These say that nothing can be delivered just now. A firewall may give others to one body alone.
_OUTAGE = (*range(300, 400), 401, 407, 429)
_PROBABLE_OUTAGE = (404, 405, 408, 410, *range(502, 600))


class WebhookChannel(DirectChannel[Webhook]):
    """POSTs each message as one JSON object."""

    def payload(
        self, rendered: RenderedMessage, message_id: str, thread: str | None, now: float
    ) -> Payload:
        report = rendered.report
        return {
            "version": _VERSION,
            "id": message_id,
            "thread": thread or message_id,
            "event": "reminder" if report.reminder else report.template,
            "created_at": datetime.fromtimestamp(now, UTC).isoformat(timespec="seconds"),
            "receiver": self.name,
            "subject": rendered.subject,
            # Not "text", which chat services would take for their own markup.
            "body": rendered.text,
            "link": report.link,
            "minimal": rendered.is_minimal,
            "findings": [] if rendered.is_minimal or report.summary else _fields(report.items),
            "recoveries": [] if rendered.is_minimal else _fields(report.recoveries),
            "summary": report.summary,
        }

    def post(self, payload: Payload) -> Refusal | None:
        settings = self.settings
        headers = {
            "content-type": "application/json",
            "user-agent": "Loadwatch",
            "idempotency-key": payload["id"],
            **{name.lower(): value.get_secret_value() for name, value in settings.headers.items()},
        }
        url, content = settings.url.get_secret_value(), json.dumps(payload).encode()
        try:
            answer = call(
                "POST", url, settings.timeout, settings.ca_file, content=content, headers=headers
            )
        except CallFailed as error:
            text = f"Webhook {self.name}: {error}."
            raise ServerUnavailable(text, of_this_mail=error.may_have_connected) from None
        if answer.is_success:
            return None
        status = answer.status
        words = f"HTTP {status} {mask(answer.text)[:200]}".strip()
        if status in _OUTAGE or status in _PROBABLE_OUTAGE:
            text = f"Webhook {self.name}: {words}."
            raise ServerUnavailable(text, of_this_mail=status in _PROBABLE_OUTAGE)
        return Refusal("body", words, temporary=status >= _SERVER_BROKE)


CHANNEL = WebhookChannel


def _fields(items: list[FindingView]) -> list[FindingDocument]:
    return list(map(finding_document, items))
