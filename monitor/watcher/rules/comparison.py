"""Compares one run's size with what is usual for its job, and says whether it is too far off."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import inf, log, sqrt
from statistics import fmean, median

from monitor.common.clock import DAY
from monitor.watcher.rules.baseline import (
    EMPTY,
    ENOUGH_WEEKS,
    PEERS,
    TWOFOLD,
    Baseline,
    growth,
    scatter,
)
from monitor.watcher.rules.lookbacks import LoadDay

_MONTH = 30.5 * DAY
_CLOSING_MOVES = 3.5 * DAY
_LEAST_CLOSING = log(1.75)
_TENFOLD = log(10)
SMALLEST_DROP = 0.4
_LEAST_DROP = -log(1 - SMALLEST_DROP)
_DEEPEST_SLUMP = log(1.5)
# Room for a weekday, or a day of the month, that the history does not hold yet.
_UNSEEN_PATTERN = log(6)


@dataclass(frozen=True, slots=True)
class Comparison:
    """A run's size beside its job's history."""

    at: float
    size: float
    usual: float
    limit: float
    """How far from `usual`, in this run's direction, is too far."""
    noise: float
    """How far from it is still usual. Between the two, the run says nothing either way."""
    weekly: Sequence[float] = ()
    pairs: Sequence[tuple[float, float]] = ()

    @property
    def is_usual(self) -> bool:
        return abs(self.size - self.usual) <= self.noise

    def is_like(self, other: float) -> bool:
        return abs(self.size - other) <= self.limit / 2


def compare(baseline: Baseline, at: float, size: float, least_drop: float) -> Comparison | None:
    """None if too little is known of this day and time, or the job usually loads nothing then."""
    day, weeks, days, _, closings = baseline.lookbacks(at)
    peers = weekly = baseline.sizes(at, weeks)
    peers_are_weekly = len(weekly) >= ENOUGH_WEEKS
    if not peers_are_weekly:
        peers = weekly + baseline.sizes(at, days)
    if len(peers) < 2 or 2 * peers.count(EMPTY) >= len(peers):
        return None
    if closing := _closing(baseline, at, closings):
        peers = weekly = [peer + closing for peer in peers]
    usual = median(peers)
    if -least_drop / 2 <= size - usual <= TWOFOLD:
        return Comparison(at, size, usual, inf, inf)
    pairs = baseline.pairs()
    trend = growth(pairs) if peers_are_weekly else 0
    usual += trend * (len(peers) + 1) / 2
    if (deviation := scatter(pairs, usual, trend)) is None:
        return None
    # Where this day is like any other, all the latest runs give a steadier level than a few.
    level = median(size for size, _ in pairs[-28:])
    samples = len(peers)
    if abs(level - usual) < 1.2 * deviation:
        usual, samples = level, len(pairs[-28:])
    deviation *= sqrt(1 + 1.5 / samples)
    noise = (4.3 + 25 / len(pairs)) * deviation
    # As wide as still catches a tenth. It serves spikes, and drops where `usual` is less sure.
    limit = wide = max(noise, min(TWOFOLD + 6 * deviation, _TENFOLD - 2.3 * deviation))
    if size >= usual:
        noise = wide
    else:
        if weekly and not closing:
            # A young job's few peers may differ by their weekdays, so the lowest one counts.
            doubt = (
                min(baseline.slump(), _DEEPEST_SLUMP) if peers_are_weekly else usual - min(peers)
            )
            limit = min(wide, max(noise, min(least_drop, _LEAST_DROP)) + max(0, doubt))
        limit, noise = max(limit, least_drop), max(noise, least_drop)
    if day is LoadDay.HOLIDAY or baseline.follows_holiday(at):
        limit = inf
    elif day is LoadDay.BESIDE_HOLIDAY or not weekly:
        limit = max(limit, _UNSEEN_PATTERN)
    return Comparison(at, size, usual, limit, noise / 2, weekly, pairs)


def _closing(baseline: Baseline, at: float, closings: Sequence[float]) -> float:
    """How much the month's closing adds to a size."""
    peaks = [baseline.peak(at - back) or 0 for back in closings]
    if min(peaks, default=0) < _LEAST_CLOSING:
        return 0
    eve, *earlier_eves = (baseline.peak(at - back - DAY) or 0 for back in (0, *closings))
    came_early = eve >= _LEAST_CLOSING > max(earlier_eves)
    return 0 if came_early else fmean(peaks)


def is_unusual(run: Comparison, baseline: Baseline) -> bool:
    return abs(run.size - run.usual) > run.limit and not _has_precedent(run, baseline)


def _has_precedent(run: Comparison, baseline: Baseline) -> bool:
    """Whether the job does this now and then: on this weekday, at random or once a month."""
    is_spike = run.size > run.usual
    _, weeks, days, months, _ = baseline.lookbacks(run.at)
    weekly = baseline.sizes(run.at, weeks, len(weeks)) if is_spike else run.weekly
    if sum(map(run.is_like, weekly)) >= max(2, len(weekly) / 4):
        return True
    # When a night's runs move, the same time on the clock may have been another run's.
    if sum(map(run.is_like, baseline.moved_sizes(run.at, weeks[:PEERS]))) >= 2:
        return True
    is_young = len(weekly) < ENOUGH_WEEKS
    if is_young and any(map(run.is_like, [*weekly, *baseline.sizes(run.at, days, 1)])):
        return True
    alike = [run.is_like(size) and not run.is_like(peer) for size, peer in run.pairs]
    episodes = sum(now and not before for before, now in pairwise([False, *alike]))
    if episodes >= max(2, len(alike) / (20 if run.size == EMPTY else 10)):
        return True
    if not is_spike:
        return False
    knows_a_month = baseline.peaks(run.at - _MONTH - 7 * DAY, _CLOSING_MOVES)
    if not knows_a_month and (months or run.size - run.usual < _UNSEEN_PATTERN):
        return True
    peaks = [
        peak
        for back in months or (_MONTH, 2 * _MONTH)
        for peak in baseline.peaks(run.at - back, _CLOSING_MOVES)
    ]
    return max(peaks, default=0) > (run.size - run.usual) / 3
