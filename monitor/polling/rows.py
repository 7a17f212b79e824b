"""Turns a repository's rows into attempts, whatever types its driver gives."""

from collections.abc import Sequence
from datetime import datetime, timedelta, tzinfo
from typing import Any

from monitor.clock import HOUR, MINUTE
from monitor.repository.codes import FINISHED
from monitor.repository.records import RUN, Attempt

Fingerprint = tuple[int, int, str, str | None, str | None, str, int | None, str | None]
"""Number, run, status, global id, creation, name, restarts and end: an attempt's first fields."""

CLOCK_TOLERANCE = 10 * MINUTE

_EPOCH = datetime(1970, 1, 1)


def fingerprint(row: Sequence[Any]) -> Fingerprint:
    number, run, status, global_id, created, name, restarts, ended = row[:8]
    return (
        int(number),
        int(run),
        (status or "").strip(),
        global_id and str(global_id),
        str(created) if created else None,
        text(name) or "",
        whole(restarts),
        str(ended) if ended else None,
    )


def attempt_from(kind: str, row: Sequence[Any], zone: tzinfo, now: float) -> Attempt:
    job, context, entity, process, agent, keywords, began, seconds, *counts, parent, worker = row[
        8:
    ]
    inserts, updates, deletes, errors = counts
    identity = fingerprint(row)
    began_at, ended_at = instant(began, zone, now), instant(row[7], zone, now)
    if identity[2] in FINISHED:
        at = ended_at or now
    else:
        at, ended_at = began_at or instant(row[4], zone, now) or now, None
    if not seconds and began_at and ended_at:
        seconds = max(0, ended_at - began_at)
    attempt = Attempt(
        kind,
        *identity,
        text(job) or identity[5] or f"{kind} without a name",
        text(context) or "",
        text(entity) or "",
        text(process),
        text(agent),
        text(keywords),
        began_at,
        ended_at,
        None if seconds is None else float(seconds),
        int(inserts or 0),
        int(updates or 0),
        int(deletes or 0),
        int(errors or 0),
        whole(parent),
        worker,
        at if at < now + CLOCK_TOLERANCE else now,
    )
    if kind == RUN:
        attempt.plan, attempt.instance, attempt.plan_run = attempt.job_name, *identity[:2]
    return attempt


def text(value: Any) -> str | None:
    """Blank is null, as on Oracle. PostgreSQL could not store a NUL character."""
    return (str(value).replace("\0", "").strip() or None) if value else None


def whole(value: Any) -> int | None:
    return None if value is None or value == "" else int(value)


def instant(value: datetime | str | None, zone: tzinfo, now: float) -> float | None:
    """A wall-clock time as an instant. An unreadable date costs that detail, not the row."""
    try:
        moment = datetime.fromisoformat(value) if isinstance(value, str) else value
        if not isinstance(moment, datetime):
            return None
        if moment.tzinfo:
            return moment.timestamp()
        first = (moment - _EPOCH - (zone.utcoffset(moment) or timedelta())).total_seconds()
    except (ValueError, OverflowError):
        return None
    if now - first > 2 * HOUR:
        return first
    # When clocks go back an hour comes twice: a fresh row is from the second, if that has begun.
    second = moment.replace(tzinfo=zone, fold=1).timestamp()
    return second if first < second < now + MINUTE else first


def wall_clock(at: float, zone: tzinfo) -> datetime:
    return datetime.fromtimestamp(at, zone).replace(tzinfo=None, microsecond=0)
