"""E-mail. All receivers share one connection to the server."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from monitor.common.mail.message import Mail, envelope, new_message_id
from monitor.common.mail.server import MailServer
from monitor.common.settings.smtp import Smtp
from monitor.watcher.notify.channels.base import Send
from monitor.watcher.notify.rendering import RenderedMessage
from monitor.watcher.settings.receivers import Receiver


class Email:
    """The channel of every receiver that has `to`, `cc` or `bcc`."""

    def __init__(self, smtp: Smtp) -> None:
        self._smtp = smtp

    def recipients(self, receiver: Receiver) -> Sequence[str]:
        return envelope(receiver.to, receiver.cc, receiver.bcc)

    def new_message_id(self) -> str:
        return new_message_id(self._smtp.sender)

    def encode(
        self,
        rendered: RenderedMessage,
        receiver: Receiver,
        message_id: str,
        thread: str | None,
        now: float,
    ) -> bytes:
        mail = Mail(
            sender=self._smtp.sender,
            to=receiver.to,
            cc=receiver.cc,
            subject=rendered.subject,
            text=rendered.text,
            html=rendered.html,
            attachments=rendered.attachments,
            in_reply_to=thread and self._as_message_id(thread),
        )
        return mail.encode(self._as_message_id(message_id), now)

    @contextmanager
    def connect(self) -> Iterator[Send]:
        with MailServer(self._smtp) as server:
            yield server.send

    def _as_message_id(self, text: str) -> str:
        """The id may stem from another channel, which the receiver had before an edit."""
        return text if text.startswith("<") else f"<{text}@{self._smtp.sender.domain}>"
