"""What a job usually loads at a given time, from its runs at that time on comparable days.

Counts are compared as logarithms, called sizes, so that a tenth is as far off as ten times.
"""

from bisect import bisect_left
from calendar import monthrange
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta, tzinfo
from functools import lru_cache
from itertools import islice
from math import exp, log, sqrt
from statistics import fmean, median
from typing import NamedTuple

from monitor.common.clock import DAY, HOUR
from monitor.common.codes import SUCCEEDED
from monitor.watcher.records import Past
from monitor.watcher.rules.base import Counter, count

PEERS = 6
ENOUGH_WEEKS = 3
TWOFOLD = log(2)

# Added to every count, as 1 row instead of 4 is no event.
_SLACK = 3
EMPTY = log(_SLACK)
_SAMPLE = 60
_SATURDAY = 5
_TURN_OF_MONTH = 5
_MEAN_GAP_IN_DEVIATIONS = 1.11  # Between two normal values, but for the widest gaps.


def size_of(rows: int) -> float:
    return log(rows + _SLACK) if rows > 0 else EMPTY


def rows_of(size: float) -> int:
    return round(exp(size) - _SLACK)


class Lookbacks(NamedTuple):
    """Seconds back to the same time on the clock on comparable days, the latest first."""

    weeks: tuple[float, ...]
    days: tuple[float, ...]
    """Other working days, for a working day."""
    months: tuple[float, ...]
    """The same day of the last two months, if this is at the turn of a month."""
    closings: tuple[float, ...]
    """A peak on all of these days is a closing that falls on this day too."""


@lru_cache(maxsize=4096)
def _lookbacks(hour: float, zone: tzinfo) -> Lookbacks:
    now = datetime.fromtimestamp(hour * HOUR, zone)

    def back(days: Iterable[int]) -> tuple[float, ...]:
        return tuple(hour * HOUR - (now - timedelta(n)).timestamp() for n in days)

    working = [n for n in range(1, 28) if n % 7 and _is_working(now - timedelta(n))]
    length = monthrange(now.year, now.month)[1]
    last = now - timedelta(now.day)
    second_last = last - timedelta(last.day)
    months: tuple[int, ...] = ()
    same_dates: tuple[int, ...] = ()
    if now.day <= _TURN_OF_MONTH:
        months = last.day, last.day + second_last.day
    elif length - now.day < _TURN_OF_MONTH:
        months = length, length + last.day
        # A closing may be counted from either end of the month, but the last day is the last day.
        if now.day < length:
            same_dates = max(now.day, last.day), last.day + max(now.day, second_last.day)
    shares = any(_shares_closing(now, now - timedelta(n)) for n in months)
    return Lookbacks(
        weeks=back(range(7, 91, 7)),
        days=back(working if _is_working(now) else ()),
        months=back(months),
        closings=back({*months, *same_dates} if shares else ()),
    )


def _is_working(day: datetime) -> bool:
    return day.weekday() < _SATURDAY


def _shares_closing(day: datetime, earlier: datetime) -> bool:
    """Whether a closing on the earlier day falls on this one too, even if it avoids weekends."""

    def working_days_to_turn(start: datetime) -> int:
        step = timedelta(-1 if start.day <= _TURN_OF_MONTH else 1)
        days = (start + n * step for n in range(_TURN_OF_MONTH))
        return sum(_is_working(d) for d in days if d.month == start.month)

    if not _is_working(earlier):
        return True
    return _is_working(day) and working_days_to_turn(day) <= working_days_to_turn(earlier)


class Baseline:
    """`past` holds two runs or more, the oldest first."""

    __slots__ = ("_counter", "_past", "_reach", "_zone")

    def __init__(self, past: Sequence[Past], counter: Counter, zone: tzinfo) -> None:
        self._past = past
        self._counter = counter
        self._zone = zone
        self._reach = min(DAY, (past[-1].at - past[0].at) / (len(past) - 1)) / 2

    def lookbacks(self, at: float) -> Lookbacks:
        return _lookbacks(at // HOUR, self._zone)

    def size_near(self, at: float) -> float | None:
        """That of the run nearest to this time, if there was one and it succeeded."""
        past = self._past
        index = bisect_left(past, (at,), 1, len(past) - 1)
        before, run = past[index - 1], past[index]
        if at - before.at < run.at - at:
            run = before
        if abs(run.at - at) > self._reach or run.status not in SUCCEEDED:
            return None
        return size_of(count(run, self._counter))

    def sizes(self, at: float, lookbacks: Iterable[float], most: int = PEERS) -> list[float]:
        first = self._past[0].at - self._reach
        found = (self.size_near(at - back) for back in lookbacks if at - back >= first)
        return list(islice((size for size in found if size is not None), most))

    def peak(self, at: float) -> float | None:
        """How far the run at this time stood above those a week before and after."""
        size = self.size_near(at)
        around = self.sizes(at, (7 * DAY, -7 * DAY))
        return size - max(around) if size is not None and around else None

    def peaks(self, at: float, within: float) -> list[float]:
        start, end = (bisect_left(self._past, (at + side,)) for side in (-within, within))
        return [peak for run in self._past[start:end] if (peak := self.peak(run.at)) is not None]

    def pairs(self) -> list[tuple[float, float]]:
        """The sizes of the latest successes, each with that of its latest peer."""
        pairs = []
        for run in self._past[-_SAMPLE:]:
            if run.status in SUCCEEDED:
                weeks, days, _, _ = self.lookbacks(run.at)
                peer = self.size_near(run.at - weeks[0])
                for size in self.sizes(run.at, days, 1) if peer is None else (peer,):
                    pairs.append((size_of(count(run, self._counter)), size))
        return pairs


def growth(pairs: Iterable[tuple[float, float]]) -> float:
    """The change from peer to peer, if it stands out from the noise."""
    changes = [size - peer for size, peer in pairs if size != EMPTY != peer] or [0]
    typical = median(changes)
    return typical if abs(typical) > median(abs(change - typical) for change in changes) else 0


def scatter(pairs: Iterable[tuple[float, float]], usual: float, trend: float) -> float | None:
    """The standard deviation of a size, leaving out empty runs and earlier incidents."""
    gaps = [abs(size - peer - trend) for size, peer in pairs if size != EMPTY != peer]
    if len(gaps) < PEERS:
        return None
    widest = 5 * median(gaps)
    measured = fmean(gap for gap in gaps if gap <= widest) / _MEAN_GAP_IN_DEVIATIONS
    # Small counts vary by their square root, however steady the job's large ones are.
    return max(measured, 1 / sqrt(exp(usual))) if measured else 0
