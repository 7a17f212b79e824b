"""JSON over HTTP. The payload is documented, and only ever gains fields."""

import json
from datetime import UTC, datetime

from monitor.common.http import CallFailed, call
from monitor.common.mail.refusals import Refusal, ServerUnavailable
from monitor.common.masking import mask
from monitor.watcher.notify.channels.direct import Direct
from monitor.watcher.notify.rendering import RenderedMessage
from monitor.watcher.settings import receivers
from monitor.watcher.views.documents import FindingDocument, finding_document
from monitor.watcher.views.finding import FindingView

_VERSION = 1
_BAD_BODY = (400, 413, 422)
# It may be this one message that breaks the server, so it must not hold up the others.
_SERVER_BROKE = 500


class Webhook(Direct):
    def __init__(self, name: str, settings: receivers.Webhook) -> None:
        super().__init__(name)
        self._settings = settings

    def encode(
        self,
        rendered: RenderedMessage,
        receiver: receivers.Receiver,
        message_id: str,
        thread: str | None,
        now: float,
    ) -> bytes:
        report = rendered.report
        payload = {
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
        return json.dumps(payload).encode()

    def post(self, content: bytes) -> Refusal | None:
        settings = self._settings
        headers = {
            "content-type": "application/json",
            "user-agent": "Loadwatch",
            "idempotency-key": json.loads(content)["id"],
            **{name.lower(): value.get_secret_value() for name, value in settings.headers.items()},
        }
        url = settings.url.get_secret_value()
        try:
            answer = call(
                "POST", url, settings.timeout, settings.ca_file, content=content, headers=headers
            )
        except CallFailed as error:
            raise ServerUnavailable(f"Webhook {self.name}: {error}.") from None
        if answer.is_success:
            return None
        words = f"HTTP {answer.status} {mask(answer.text)[:200]}".strip()
        if answer.status in (*_BAD_BODY, _SERVER_BROKE):
            return Refusal("body", words, temporary=answer.status == _SERVER_BROKE)
        raise ServerUnavailable(f"Webhook {self.name}: {words}.")


def _fields(items: list[FindingView]) -> list[FindingDocument]:
    return list(map(finding_document, items))
