"""What a channel does."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Protocol, runtime_checkable

from monitor.common.mail.refusals import Refusal
from monitor.watcher.notify.rendering import RenderedMessage
from monitor.watcher.settings.receivers import Receiver

Send = Callable[[bytes, Sequence[str]], Mapping[str, Refusal]]
"""Takes stored content and recipients, and gives those that refused. Raises ServerUnavailable."""


class Channel(Protocol):
    """Encodes messages, and later delivers them. Most channels extend DirectChannel."""

    def recipients(self, receiver: Receiver) -> Sequence[str]:
        """Each is delivered to and retried by itself. They are stored and shown: no secrets."""

    def new_message_id(self) -> str: ...

    def encode(
        self,
        rendered: RenderedMessage,
        receiver: Receiver,
        message_id: str,
        thread: str | None,
        now: float,
    ) -> bytes:
        """What is stored, and given to `Send`. `thread` is the id of the alert's first message."""

    def connect(self) -> AbstractContextManager[Send]:
        """Raises ServerUnavailable."""


@runtime_checkable
class IncidentChannel(Protocol):
    """A channel whose messages may open incidents, which stay open until they are resolved."""

    def incidents(self, content: bytes) -> Mapping[str, bool]:
        """Those that this stored content concerns, and whether it leaves each open."""

    def resolve(self, incident: str) -> Refusal | None: ...
