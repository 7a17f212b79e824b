"""Which receivers are reached through what."""

from dataclasses import dataclass

from monitor.delivery.channels.base import Channel
from monitor.delivery.channels.email import Email
from monitor.settings.receivers import Receiver
from monitor.settings.watching import WatchSettings


@dataclass(frozen=True)
class Outlet:
    """Receivers that share a connection. One outlet's failure never holds up another."""

    name: str
    channel: Channel
    receivers: dict[str, Receiver]


def outlets(settings: WatchSettings) -> list[Outlet]:
    by_mail = {name: r for name, r in settings.receivers.items() if r.channel == "mail"}
    return [Outlet("mail", Email(settings.smtp), by_mail)] if by_mail and settings.smtp else []
