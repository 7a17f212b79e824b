"""Compares rows with the ledger, so that reading a row twice is harmless."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from monitor.common.clock import MINUTE
from monitor.watcher.records import Attempt
from monitor.watcher.sources.base import Changes


@dataclass
class Comparison:
    """How the rows that were read differ from the ledger."""

    changes: Changes = field(default_factory=Changes)
    unknown: list[Attempt] = field(default_factory=list)
    """Not in the ledger: new, unless they are successes older than its history."""
    is_renumbered: bool = False
    """A number now belongs to another row, as after a reset of the counter."""


def compare(rows: Iterable[Attempt], entries: Iterable[Attempt], now: float) -> Comparison:
    """`entries` are the ledger's current attempts of every number that was asked for."""
    comparison = Comparison()
    changes = comparison.changes
    known = {(entry.number, entry.run): entry for entry in entries}
    for row in rows:
        entry = known.pop((row.number, row.run), None)
        if entry is None:
            comparison.unknown.append(row)
        elif not _is_same_row(entry, row):
            comparison.is_renumbered = True
            changes.retired.append(entry)
            changes.new.append(row)
        elif not entry.finished:
            if _fingerprint(entry) != _fingerprint(row) or entry.worker != row.worker:
                changes.advanced.append(_continuing(entry, row, now))
        elif _is_new_attempt(entry, row):
            changes.retired.append(entry)
            changes.new.append(_restarted(entry, row, now))
        elif _fingerprint(entry) != _fingerprint(row):
            changes.amended.append(_amended(entry, row))
    changes.retired += known.values()
    return comparison


def _fingerprint(attempt: Attempt) -> tuple[object, ...]:
    a = attempt
    return a.status, a.global_id, a.created, a.name, a.restarts, a.end_stamp


def _is_same_row(entry: Attempt, row: Attempt) -> bool:
    # By the best identity that both have, so that an upgrade or a new grant makes nothing look new.
    if entry.global_id and row.global_id:
        return entry.global_id == row.global_id
    if entry.created and row.created:
        return entry.created == row.created
    return entry.name == row.name or not (entry.name and row.name)


def _is_new_attempt(entry: Attempt, row: Attempt) -> bool:
    restarted = None not in (entry.restarts, row.restarts) and entry.restarts != row.restarts
    ended_again = entry.end_stamp is not None and entry.end_stamp != row.end_stamp
    return entry.status != row.status or restarted or ended_again


def _restarted(entry: Attempt, row: Attempt, now: float) -> Attempt:
    """A restart may keep the earlier attempt's start or end, which say nothing of this one."""
    if row.began_at is not None and row.began_at <= entry.at:
        row.duration = None
    has_own_end = row.ended_at is not None and row.end_stamp != entry.end_stamp
    if not (has_own_end if row.finished else row.at > entry.at):
        row.at = now
    return row


def _continuing(entry: Attempt, row: Attempt, now: float) -> Attempt:
    """Where the row does not say when something happened, it is dated by when it was seen."""
    row.id, row.flagged = entry.id, entry.flagged
    row.plan, row.instance, row.plan_run = entry.plan, entry.instance, entry.plan_run
    if row.finished and row.ended_at is None:
        row.at = now
    has_own_start = row.began_at is not None and row.began_at > entry.at - MINUTE
    if not has_own_start and not row.finished:
        row.at = entry.at if row.status == entry.status else now
    elif not has_own_start and entry.began_at is not None:
        row.duration = max(0, row.at - entry.at)
    return row


def _amended(entry: Attempt, row: Attempt) -> Attempt:
    return replace(
        entry,
        global_id=row.global_id,
        created=row.created,
        name=row.name,
        restarts=row.restarts,
        end_stamp=row.end_stamp,
        ended_at=row.ended_at,
    )
