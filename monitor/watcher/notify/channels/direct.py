"""What the channels share that reach one receiver, with one call for each message."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from uuid import uuid4

from monitor.common.mail.refusals import Refusal
from monitor.watcher.notify.channels.base import Send
from monitor.watcher.settings.receivers import Receiver


class Direct:
    def __init__(self, name: str) -> None:
        self.name = name

    def recipients(self, receiver: Receiver) -> Sequence[str]:
        return (f"{receiver.channel} {self.name}",)

    def new_message_id(self) -> str:
        return str(uuid4())

    def connect(self) -> AbstractContextManager[Send]:
        return nullcontext(self._send)

    def post(self, content: bytes) -> Refusal | None:
        raise NotImplementedError

    def _send(self, content: bytes, recipients: Sequence[str]) -> Mapping[str, Refusal]:
        refusal = self.post(content)
        return dict.fromkeys(recipients, refusal) if refusal else {}
