"""A count is far from what the job's own history leads one to expect."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import inf, log, sqrt
from statistics import fmean, median
from typing import Literal

from pydantic import Field

from monitor.common.clock import DAY
from monitor.common.settings.values import Percentage
from monitor.watcher.records import Attempt, Past
from monitor.watcher.rules.base import (
    PASSED,
    SETTLED,
    Counter,
    History,
    Rule,
    Streak,
    Verdict,
    Violation,
    count,
    counted,
)
from monitor.watcher.rules.baseline import (
    EMPTY,
    ENOUGH_WEEKS,
    TWOFOLD,
    Baseline,
    growth,
    rows_of,
    scatter,
    size_of,
)
from monitor.watcher.rules.lookbacks import LoadDay

_LEAST_HISTORY = 10
_MOST_IN_A_ROW = 5
_NEW_LEVEL_AFTER = 28 * DAY
_MONTH = 30.5 * DAY
_CLOSING_MOVES = 3.5 * DAY
_LEAST_CLOSING = log(1.75)
_TENFOLD = log(10)
_SMALLEST_DROP = 0.4
_LEAST_DROP = -log(1 - _SMALLEST_DROP)
_DEEPEST_SLUMP = log(1.5)
# Room for a weekday, or a day of the month, that the history does not hold yet.
_UNSEEN_PATTERN = log(6)


class VolumeRule(Rule):
    """A successful session's count is far below or above what is usual for its day and time."""

    kind: Literal["volume"]
    counter: Counter = Field("rows", description="What to count; `rows` is inserts plus updates.")
    smallest_drop: Percentage = Field(
        _SMALLEST_DROP,
        description="Smaller drops are not reported, nor any within the job's own scatter.",
    )

    def evaluate(self, attempt: Attempt, history: History) -> Verdict:
        if not attempt.succeeded:
            return None
        past = history.before(attempt)
        if streak := history.streak(attempt, self.name):
            return self._judge_again(attempt, past, history, streak)
        if len(past) < _LEAST_HISTORY:
            return None
        baseline = Baseline(past, self.counter, history)
        at, size = attempt.at, size_of(count(attempt, self.counter))
        _, weeks, _, months, _ = baseline.lookbacks(at)
        # Nearly every run ends here: it is like those of the last two weeks.
        for back in (*weeks[:2], *months[:1]):
            peer = baseline.size_near(at - back)
            if peer is None and back in months:
                continue
            if peer is None or not -self._least_drop / 2 <= size - peer <= TWOFOLD:
                break
        else:
            return PASSED
        run = _compare(baseline, at, size, self._least_drop)
        if run and _is_flawed(run, baseline):
            return self._violation(run)
        return PASSED if run and run.is_usual else None

    @property
    def _least_drop(self) -> float:
        return -log(1 - self.smallest_drop)

    def _judge_again(
        self, attempt: Attempt, past: Sequence[Past], history: History, streak: Streak
    ) -> Verdict:
        """Against the time before the alert, so that a job cannot recover by staying broken."""
        size = size_of(count(attempt, self.counter))
        last = bisect_left(past, (streak.last_at,))
        sound = past[: max(0, last + 1 - streak.length)]
        if len(sound) < _LEAST_HISTORY:
            return None if size == EMPTY else SETTLED
        baseline = Baseline(sound, self.counter, history)
        run = _compare(baseline, attempt.at, size, self._least_drop)
        if size != EMPTY and run and run.is_usual:
            return PASSED
        if size != EMPTY and attempt.at - streak.last_at > _NEW_LEVEL_AFTER:
            return SETTLED
        has_stopped = size == EMPTY and any(
            count(flagged, self.counter) > 0 for flagged in past[last : last + 1]
        )
        is_news = has_stopped or streak.length < self.after + _MOST_IN_A_ROW - 1
        return self._violation(run) if is_news and run and _is_flawed(run, baseline) else None

    def _violation(self, run: "_Run") -> Violation:
        amount = "few" if run.size < run.usual else "many"
        usual = rows_of(run.usual)
        about = round(usual, min(0, 2 - len(str(usual))))
        reason = (
            f"{rows_of(run.size):,} {counted(self.counter)}, "
            f"where about {about:,} are usual for this day and time."
        )
        key = "none" if run.size == EMPTY else amount
        return Violation(
            f"Unusually {amount} rows in",
            f"has unusually {amount} rows",
            reason,
            key=key,
            evidence="counts",
        )


@dataclass(frozen=True, slots=True)
class _Run:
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


def _compare(baseline: Baseline, at: float, size: float, least_drop: float) -> _Run | None:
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
        return _Run(at, size, usual, inf, inf)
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
    if day is LoadDay.HOLIDAY:
        limit = inf
    elif day is LoadDay.BESIDE_HOLIDAY or not weekly:
        limit = max(limit, _UNSEEN_PATTERN)
    return _Run(at, size, usual, limit, noise / 2, weekly, pairs)


def _closing(baseline: Baseline, at: float, closings: Sequence[float]) -> float:
    """How much the month's closing adds to a size."""
    peaks = [baseline.peak(at - back) or 0 for back in closings]
    if min(peaks, default=0) < _LEAST_CLOSING:
        return 0
    eve, *earlier_eves = (baseline.peak(at - back - DAY) or 0 for back in (0, *closings))
    came_early = eve >= _LEAST_CLOSING > max(earlier_eves)
    return 0 if came_early else fmean(peaks)


def _is_flawed(run: _Run, baseline: Baseline) -> bool:
    return abs(run.size - run.usual) > run.limit and not _has_precedent(run, baseline)


def _has_precedent(run: _Run, baseline: Baseline) -> bool:
    """Whether the job does this now and then: on this weekday, at random or once a month."""
    is_spike = run.size > run.usual
    _, weeks, days, months, _ = baseline.lookbacks(run.at)
    weekly = baseline.sizes(run.at, weeks, len(weeks)) if is_spike else run.weekly
    if sum(map(run.is_like, weekly)) >= max(2, len(weekly) / 4):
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
