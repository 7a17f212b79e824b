"""The base of channels that reach one receiver, with one call for each message."""

import json
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any, Generic, TypeVar
from uuid import uuid4

from monitor.common.mail.refusals import Refusal
from monitor.watcher.notify.channels.base import Send
from monitor.watcher.notify.rendering import RenderedMessage
from monitor.watcher.settings.receivers import Receiver

Settings = TypeVar("Settings")
Payload = dict[str, Any]


class DirectChannel(ABC, Generic[Settings]):
    """A channel that needs only `payload` and `post`. Retries and pacing come with it."""

    def __init__(self, name: str, settings: Settings) -> None:
        self.name = name
        """The receiver's."""
        self.settings = settings
        """The value of this channel's key in the receiver."""

    @abstractmethod
    def payload(
        self, rendered: RenderedMessage, message_id: str, thread: str | None, now: float
    ) -> Payload:
        """What `post` will need. It is stored as JSON, so it must hold no secret.

        `message_id` stays the same over retries. `thread` is the id of the alert's first message,
        or None if this is the first.
        """

    @abstractmethod
    def post(self, payload: Payload) -> Refusal | None:
        """Deliver it, within a time limit. Raises ServerUnavailable if nothing can be sent."""

    def recipients(self, receiver: Receiver) -> Sequence[str]:
        return (f"{receiver.channel} {self.name}",)

    def new_message_id(self) -> str:
        return str(uuid4())

    def encode(
        self,
        rendered: RenderedMessage,
        receiver: Receiver,
        message_id: str,
        thread: str | None,
        now: float,
    ) -> bytes:
        return json.dumps(self.payload(rendered, message_id, thread, now)).encode()

    def connect(self) -> AbstractContextManager[Send]:
        return nullcontext(self._send)

    def _send(self, content: bytes, recipients: Sequence[str]) -> Mapping[str, Refusal]:
        refusal = self.post(json.loads(content))
        return dict.fromkeys(recipients, refusal) if refusal else {}
