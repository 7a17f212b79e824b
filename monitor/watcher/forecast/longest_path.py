"""The longest path through what is left of a tree.

Work that has not started is a mean and a variance, which add up along a serial step. A running
step's rest is far from normal, so it is a list of possible outcomes. Those lists are drawn from
fixed tables, which makes a forecast repeatable.
"""

from collections.abc import Callable, Mapping, Sequence
from math import exp, sqrt, tau
from random import Random
from statistics import NormalDist
from typing import NamedTuple

from monitor.common.plan_tree import StepType, TreeStep
from monitor.watcher.forecast.pace import survival
from monitor.watcher.forecast.usual import Usual

OUTCOMES = 100
LEVELS = [(index + 0.5) / OUTCOMES for index in range(OUTCOMES)]

_TABLES = 61
_UNIFORM = [Random(seed).sample(LEVELS, OUTCOMES) for seed in range(_TABLES)]
_NORMAL = [list(map(NormalDist().inv_cdf, table)) for table in _UNIFORM]


class Length(NamedTuple):
    """How long a step still needs, in seconds on a night of pace 0."""

    mean: float
    variance: float
    work: float
    """The sum over its sessions, which counts where they must take turns."""
    sessions: int = 1
    outcomes: Sequence[float] | None = None
    """Real seconds, one for each of tonight's possible paces, if something in it is running."""


def uniform_draws(key: int) -> Sequence[float]:
    return _UNIFORM[key % _TABLES]


def normal_draws(key: int) -> Sequence[float]:
    return _NORMAL[key % _TABLES]


class LongestPath:
    """Adds up the lengths of a tree's scenario steps, for each of tonight's possible paces."""

    def __init__(self, usual: Usual, factors: Sequence[float]) -> None:
        self._usual = usual
        self._factors = factors
        self._factor = sorted(factors)[len(factors) // 2]

    def lengths(
        self, of_steps: Mapping[int, Length], is_undecided: Callable[[TreeStep], bool]
    ) -> dict[int, Length]:
        """Those of the scenario steps, and of each step above them."""
        tree, lengths = self._usual.tree, dict(of_steps)
        for step in reversed(tree.main):
            children = tree.children(step)
            if not children or not (left := [c for c in children if c.number in lengths]):
                continue
            parts = [lengths[child.number] for child in left]
            if step.type == StepType.CASE and is_undecided(step):
                chances = [self._usual.branches.get(child.number, 0) for child in left]
                lengths[step.number] = _either(parts, chances)
            elif step.type == StepType.PARALLEL:
                lengths[step.number] = self._parallel(parts, step.number)
            else:
                lengths[step.number] = self.serial(parts, step.number)
        return lengths

    def outcomes(self, length: Length, key: int) -> Sequence[float]:
        if length.outcomes is not None:
            return length.outcomes
        mean, deviation = length.mean, sqrt(length.variance)
        draws = zip(self._factors, normal_draws(key), strict=True)
        return [factor * max(mean + deviation * draw, mean / 10) for factor, draw in draws]

    def serial(self, parts: Sequence[Length], key: int) -> Length:
        return parts[0] if len(parts) == 1 else self._combined(parts, key, _sum, sum)

    def _parallel(self, parts: Sequence[Length], key: int) -> Length:
        longest = self._combined(parts, key, _maximum, max)
        limit = self._usual.most_at_once
        if longest.sessions <= limit:
            return longest
        # Sessions take turns, and the last of them ends about half a session after the others.
        queued = longest.work / limit + longest.work / longest.sessions * (1 - 1 / limit) / 2
        if queued <= longest.mean:
            return longest
        variance = sum(part.variance for part in parts) / limit**2 + longest.variance / 2
        turns = Length(queued, variance, longest.work, longest.sessions)
        if longest.outcomes is None:
            return turns
        both = map(max, longest.outcomes, self.outcomes(turns, key + 1))
        return turns._replace(outcomes=list(both))

    def _combined(
        self,
        parts: Sequence[Length],
        key: int,
        of_moments: Callable[[Sequence[Length]], tuple[float, float]],
        of_outcomes: Callable[[Sequence[float]], float],
    ) -> Length:
        work, sessions = sum(part.work for part in parts), sum(part.sessions for part in parts)
        running = [part.outcomes for part in parts if part.outcomes is not None]
        if not running:
            return Length(*of_moments(parts), work, sessions)
        if waiting := [part for part in parts if part.outcomes is None]:
            running.append(self.outcomes(Length(*of_moments(waiting), 0), key))
        outcomes = list(map(of_outcomes, zip(*running, strict=True)))
        mean = sorted(outcomes)[OUTCOMES // 2] / self._factor
        return Length(mean, 0, work, sessions, outcomes)


def _sum(parts: Sequence[Length]) -> tuple[float, float]:
    return sum(part.mean for part in parts), sum(part.variance for part in parts)


def _maximum(parts: Sequence[Length]) -> tuple[float, float]:
    """Clark's approximation of the greatest of several normal variables, a pair at a time."""
    first, *others = sorted(parts, key=lambda part: part.mean, reverse=True)
    mean, variance = first.mean, first.variance
    for other in others:
        spread = sqrt(variance + other.variance)
        if mean - other.mean >= 3 * spread:
            continue
        lead = (mean - other.mean) / spread
        loses, density = survival(lead), exp(-lead * lead / 2) / sqrt(tau)
        square = (mean**2 + variance) * (1 - loses) + (other.mean**2 + other.variance) * loses
        square += (mean + other.mean) * spread * density
        mean = mean * (1 - loses) + other.mean * loses + spread * density
        variance = max(square - mean**2, 0)
    return mean, variance


def _either(parts: Sequence[Length], chances: Sequence[float]) -> Length:
    """A case step whose branch is not known yet."""
    weighted = list(zip(parts, chances, strict=True))
    mean = sum(part.mean * chance for part, chance in weighted)
    square = sum((part.mean**2 + part.variance) * chance for part, chance in weighted)
    work = sum(part.work * chance for part, chance in weighted)
    sessions = round(sum(part.sessions * chance for part, chance in weighted))
    return Length(mean, max(square - mean**2, 0), work, sessions)
