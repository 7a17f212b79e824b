"""Tells an outside check that all is well, and says nothing when it is not."""

import logging

from monitor.common.http import CallFailed, call
from monitor.watcher.daemon.watcher import Watcher
from monitor.watcher.state.outbox import failing_receivers

log = logging.getLogger(__name__)


def beat(watcher: Watcher) -> bool:
    """Whether the call was made."""
    health, settings, now = watcher.health, watcher.config.heartbeat, watcher.clock()
    if settings is None or health.fault or health.outlet_errors:
        return False
    if not all(repository.up for repository in health.repositories.values()):
        return False
    with watcher.store.reading() as connection:
        if failing_receivers(connection, now):
            return False
    try:
        answer = call("GET", settings.url.get_secret_value(), timeout=10)
    except CallFailed as error:
        log.warning("The heartbeat call failed: %s", error)
    else:
        if not answer.is_success:
            log.warning("The heartbeat call failed: HTTP %d", answer.status)
    return True
