"""Which earlier days a load can be compared with, by the calendar."""

from calendar import monthrange
from collections.abc import Iterable
from datetime import datetime, timedelta, tzinfo
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple

from monitor.common.clock import HOUR
from monitor.watcher.settings.holidays import Holidays

_SATURDAY = 5
_TURN_OF_MONTH = 5
_LONGEST_PAUSE = 5
_DAWN, _NOON = 6, 12


class LoadDay(Enum):
    """What kind of day a load's data is from."""

    ORDINARY = auto()
    BESIDE_HOLIDAY = auto()
    """Many people take such a day off, and the rest catch up."""
    HOLIDAY = auto()


class Lookbacks(NamedTuple):
    """Seconds back to the same time on the clock on comparable days, the latest first."""

    day: LoadDay
    weeks: tuple[float, ...]
    days: tuple[float, ...]
    """Other working days, for a working day."""
    months: tuple[float, ...]
    """The same day of the last two months, if this is at the turn of a month."""
    closings: tuple[float, ...]
    """A peak on all of these days is a closing that falls on this day too."""


@lru_cache(maxsize=4096)
def lookbacks(hour: float, zone: tzinfo, holidays: Holidays) -> Lookbacks:
    """For a load that ends in this hour since the epoch."""
    now = datetime.fromtimestamp(hour * HOUR, zone)

    def back(days: Iterable[int]) -> tuple[float, ...]:
        return tuple(hour * HOUR - (now - timedelta(n)).timestamp() for n in days)

    def ordinary(days: Iterable[int]) -> Iterable[int]:
        return (n for n in days if load_day(now - timedelta(n), holidays) is LoadDay.ORDINARY)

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
        day=load_day(now, holidays),
        weeks=back(ordinary(range(7, 91, 7))),
        days=back(ordinary(working if _is_working(now) else ())),
        months=back(months),
        closings=back({*months, *same_dates} if shares else ()),
    )


def load_day(end: datetime, holidays: Holidays) -> LoadDay:
    """Before dawn a load holds yesterday's data. Later it may hold yesterday's or today's."""

    def is_holiday(days_ago: int) -> bool:
        return end.date() - timedelta(days_ago) in holidays

    if is_holiday(1) or (is_holiday(0) and end.hour >= _DAWN):
        return LoadDay.HOLIDAY
    if is_holiday(2) or is_holiday(0) or (is_holiday(-1) and end.hour >= _NOON):
        return LoadDay.BESIDE_HOLIDAY
    return LoadDay.ORDINARY


def catches_up_on_holiday(previous: datetime, end: datetime, holidays: Holidays) -> bool:
    """Whether a load after a short pause, such as a weekend, holds the data of a holiday."""
    pause = (end.date() - previous.date()).days
    days = (end.date() - timedelta(n) for n in range(2, pause + 1))
    return pause <= _LONGEST_PAUSE and any(day in holidays for day in days)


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
