"""Time is seconds since the epoch, read from a clock that tests and replays can replace."""

from collections.abc import Callable
from datetime import datetime, tzinfo

Clock = Callable[[], float]

MINUTE = 60
HOUR = 3600
DAY = 86400


def format_duration(seconds: float) -> str:
    """A length of time in its two largest units, such as "2 h 5 min"."""
    rest = max(0, round(seconds))
    parts: list[tuple[int, str]] = []
    for unit, size in (("d", DAY), ("h", HOUR), ("min", MINUTE), ("s", 1)):
        count, rest = divmod(rest, size)
        if count or parts:
            parts.append((count, unit))
    return " ".join(f"{count} {unit}" for count, unit in parts[:2] if count) or "0 s"


def local_time(at: float | None, zone: tzinfo) -> str:
    return "" if at is None else f"{datetime.fromtimestamp(max(at, 0), zone):%Y-%m-%d %H:%M:%S %Z}"


def iso_time(at: float, zone: tzinfo) -> str:
    """ISO 8601 with its offset, for programs."""
    return datetime.fromtimestamp(max(at, 0), zone).isoformat(timespec="seconds")
