"""Carries alerts and undelivered messages over an edit of the receivers."""

import logging
from collections.abc import Iterable, Mapping

from sqlalchemy import Connection

from monitor.watcher.notify.composer import Composer
from monitor.watcher.settings.watching import WatchSettings
from monitor.watcher.state import outbox, receivers
from monitor.watcher.state.receivers import KnownReceiver

log = logging.getLogger(__name__)


def follow_edits(
    connection: Connection,
    settings: WatchSettings,
    composers: Mapping[str, Composer],
    notified: Mapping[str, Iterable[str]],
) -> None:
    """`notified` gives each rule's receivers. Call it before any dispatcher or evaluator runs."""
    current = {
        name: KnownReceiver(
            receiver.channel,
            sorted(map(str.lower, composers[name].recipients))
            if receiver.channel == "mail"
            else [],
            sorted(rule for rule, names in notified.items() if name in names),
        )
        for name, receiver in settings.receivers.items()
    }
    earlier = receivers.known(connection)
    renamed = renames(earlier, current)
    for name, gone in earlier.items():
        if name in renamed:
            log.info("Receiver %s is now called %s", name, renamed[name])
            receivers.rename(connection, name, renamed[name])
        elif name not in current:
            twins = (n for n, its in current.items() if gone.addresses == its.addresses != [])
            heir = next(twins, settings.trouble_receivers[0])
            log.info("Receiver %s was removed. Its open alerts go to %s", name, heir)
            receivers.remove(connection, name, heir)
    for name, before in earlier.items():
        new_name = renamed.get(name, name)
        if new_name in current and current[new_name].addresses != before.addresses:
            outbox.save_failure(connection, new_name, None)  # It was about the old addresses.
    receivers.save_known(connection, current)
    outbox.revive_refused(connection, {name: its.destination for name, its in composers.items()})


def renames(
    earlier: Mapping[str, KnownReceiver], current: Mapping[str, KnownReceiver]
) -> dict[str, str]:
    """Pairs names that have gone with names that are new. A name that stays is not renamed."""
    pairs = [
        (_likeness(earlier[old], current[new]), old, new)
        for old in earlier.keys() - current.keys()
        for new in current.keys() - earlier.keys()
    ]
    renamed: dict[str, str] = {}
    for likeness, old, new in sorted(pairs, reverse=True):
        if any(likeness) and old not in renamed and new not in renamed.values():
            renamed[old] = new
    return renamed


def _likeness(old: KnownReceiver, new: KnownReceiver) -> tuple[float, float, bool]:
    """Addresses count most, then rules. Other channels' addresses are secret, and not stored."""
    is_same_service = old.channel == new.channel != "mail"
    return _overlap(old.addresses, new.addresses), _overlap(old.rules, new.rules), is_same_service


def _overlap(first: Iterable[str], second: Iterable[str]) -> float:
    one, other = set(first), set(second)
    return len(one & other) / max(len(one | other), 1)
