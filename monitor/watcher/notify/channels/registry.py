"""Which receivers are reached through what."""

import time
from collections.abc import Mapping
from dataclasses import dataclass
from importlib import import_module

from monitor.common.mail.refusals import Refusal
from monitor.watcher.notify.channels.base import Channel
from monitor.watcher.notify.channels.email import Email
from monitor.watcher.notify.rendering import RenderedMessage
from monitor.watcher.settings.receivers import Receiver
from monitor.watcher.settings.watching import WatchSettings


@dataclass(frozen=True)
class Outlet:
    """Receivers that share a connection. One outlet's failure never holds up another."""

    name: str
    channel: Channel
    receivers: dict[str, Receiver]

    def send_once(self, name: str, rendered: RenderedMessage) -> Mapping[str, Refusal | None]:
        """One try for one receiver, past the outbox. None is for a recipient that accepted."""
        channel, receiver = self.channel, self.receivers[name]
        content = channel.encode(rendered, receiver, channel.new_message_id(), None, time.time())
        recipients = channel.recipients(receiver)
        with channel.connect() as send:
            refused = send(content, recipients)
        return {recipient: refused.get(recipient) for recipient in recipients}


def outlets(settings: WatchSettings) -> list[Outlet]:
    by_mail = {name: r for name, r in settings.receivers.items() if r.channel == "mail"}
    found = [Outlet("mail", Email(settings.smtp), by_mail)] if by_mail and settings.smtp else []
    for name, receiver in settings.receivers.items():
        if (key := receiver.channel) != "mail":
            # Imported only now, as a channel may need an extra that is not installed.
            channel = import_module(f"{__package__}.{key}").CHANNEL(name, getattr(receiver, key))
            found.append(Outlet(f"{key} {name}", channel, {name: receiver}))
    return found
