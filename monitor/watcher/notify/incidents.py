"""Resolves the incidents that no message will: a digest's, and that of an alert closed by hand."""

import logging

from sqlalchemy import Connection

from monitor.watcher.notify.channels.base import Channel, IncidentChannel
from monitor.watcher.notify.services import DeliveryServices
from monitor.watcher.state import incidents
from monitor.watcher.state.outbox import OutboxMessage

log = logging.getLogger(__name__)


def note_accepted(connection: Connection, channel: Channel, message: OutboxMessage) -> None:
    if isinstance(channel, IncidentChannel) and (its := channel.incidents(message.content)):
        changed = {key: message.id if is_open else None for key, is_open in its.items()}
        incidents.save(connection, message.receiver, changed)


def resolve_ended(services: DeliveryServices, receiver: str, channel: IncidentChannel) -> bool:
    """False if the service has refused, so that some are left."""
    with services.store.reading() as connection:
        ended = incidents.ended(connection, receiver)
    for key, is_over in ended.items():
        if services.stopping():
            break
        if is_over and (refusal := channel.resolve(key)):
            log.warning("Could not resolve incident %s of %s: %s", key, receiver, refusal)
            return False
        with services.store.writing() as connection:
            incidents.save(connection, receiver, {key: None})
    return True
