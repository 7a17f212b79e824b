"""The geometry of time bars and charts, in percent, so that they fit any width."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, tzinfo
from statistics import median
from typing import NamedTuple

from monitor.common.clock import HOUR
from monitor.watcher.records import RUN, Attempt
from monitor.watcher.state.browsing import Span

_THINNEST = 0.5
_GRAVITY = {"D": 0, "M": 1, "E": 3}
_TICK_HOURS = 4
_OFTEN = 10


class Bar(NamedTuple):
    left: float
    width: float
    status: str | None = None
    attempt_id: int | None = None
    at: float = 0


@dataclass(frozen=True)
class Scale:
    start: float
    end: float

    def place(self, at: float) -> float:
        return round(
            min(max(100 * (at - self.start) / max(self.end - self.start, 0.001), 0), 100), 2
        )

    def bar(self, began: float, ended: float) -> tuple[float, float]:
        left = min(self.place(began), 100 - _THINNEST)
        return left, round(max(self.place(ended) - left, _THINNEST), 2)

    def ticks(self, zone: tzinfo) -> list[tuple[float, str]]:
        quarters = range(int(self.start // 900 + 1) * 900, int(self.end), 900)
        times = ((at, datetime.fromtimestamp(at, zone)) for at in quarters)
        every = _TICK_HOURS if self.end - self.start > 6 * HOUR else 1
        return [
            (self.place(at), f"{time:%H:%M}")
            for at, time in times
            if time.minute == 0 and time.hour % every == 0
        ]


@dataclass
class Lane:
    job_id: int
    bars: list[Bar]


def lanes(spans: Iterable[Span], scale: Scale, most: int) -> tuple[list[Lane], int]:
    """One for each job, and how many jobs there are. Failed jobs come first, frequent ones last."""
    by_job: dict[int, list[Span]] = defaultdict(list)
    for span in spans:
        by_job[span.job_id].append(span)

    def rank(own: list[Span]) -> tuple[bool, bool, bool, float]:
        failed = any(span.status == "E" for span in own)
        start = min(span.began_at or span.at for span in own)
        return not failed, len(own) > _OFTEN, own[0].kind != RUN, start

    chosen = sorted(by_job.values(), key=rank)[:most]
    return [Lane(own[0].job_id, _bars(own, scale)) for own in chosen], len(by_job)


def _bars(spans: list[Span], scale: Scale) -> list[Bar]:
    """Of bars that would cover each other only the gravest is drawn, and it is drawn last."""
    slots: dict[tuple[float, float], Bar] = {}
    for span in sorted(spans, key=lambda span: (_GRAVITY.get(span.status, 2), span.at)):
        ended = span.at if span.status in _GRAVITY else scale.end
        left, width = scale.bar(span.began_at or span.at, ended)
        slot = left // 1, width // 1
        slots.pop(slot, None)
        slots[slot] = Bar(left, width, span.status, span.id, span.at)
    return list(slots.values())


class Column(NamedTuple):
    left: float
    height: float
    value: float
    attempt: Attempt


@dataclass
class Chart:
    columns: list[Column]
    width: float
    highest: float
    usual: float | None
    """The median of the successes."""

    def height(self, value: float) -> float:
        return round(100 * max(value, 0) / (self.highest or 1), 2)


def chart(values: Sequence[tuple[Attempt, float]]) -> Chart:
    """The oldest first. A zero keeps a stub, so that an empty load can be seen and chosen."""
    slot = 100 / max(len(values), 12)
    successes = [value for attempt, value in values if attempt.succeeded]
    highest = max((value for _, value in values), default=0)
    made = Chart([], round(slot * 0.8, 2), highest, median(successes) if successes else None)
    for index, (attempt, value) in enumerate(values, -len(values)):
        left = round(100 + (index + 0.1) * slot, 2)
        made.columns.append(Column(left, max(made.height(value), 2.5), value, attempt))
    return made
