"""Loads that drop in the same night are one alert, as they mostly have one cause."""

from collections.abc import Collection
from datetime import datetime, timedelta, tzinfo
from statistics import median

from monitor.watcher.alerts.grouping import DROPS

_NOON = timedelta(hours=12)
_FRACTIONS = {1 / 10: "a tenth", 1 / 4: "a quarter", 1 / 3: "a third", 1 / 2: "half"}
_ABOUT = 0.12


def drops_group(at: float, zone: tzinfo) -> str:
    """The name of the group of a drop at this time. A night lasts from noon to noon."""
    return f"{DROPS}:{(datetime.fromtimestamp(at, zone) - _NOON).date()}"


def describe_drops(shares: Collection[float]) -> str:
    """For how much of the usual each job has loaded. Empty for a single job."""
    if len(shares) < 2:
        return ""
    if not max(shares):
        return f"{len(shares):,} loads with no rows"
    share = median(shares)
    words = (word for part, word in _FRACTIONS.items() if abs(share / part - 1) <= _ABOUT)
    return f"{len(shares):,} loads at about {next(words, f'{share:.0%}')} of usual"
