"""Decides how a deadline stands, when that is worth a warning, and when to look again."""

from collections.abc import Sequence
from dataclasses import replace
from math import inf
from typing import NamedTuple

from monitor.common.clock import MINUTE
from monitor.watcher.forecast.due_run import DueWindow, Run
from monitor.watcher.forecast.forecaster import Forecaster, Prospect
from monitor.watcher.forecast.outlook import DeadlineOutlook, Phase, RunOutlook, Standing
from monitor.watcher.records import Job

MOST_WARNINGS = 3

# The chance of a miss at which a run is at risk. Close to the deadline, waiting costs more.
_LIKELY = 0.8
_LIKELY_WHEN_CLOSE = 0.6
_CLOSE = 45 * MINUTE
_LIKELY_WHEN_UNSTARTED = 0.5
# The danger has passed at this chance. The gap keeps a wavering forecast quiet.
_UNLIKELY = 0.1
_SHORTEST_DANGER = 10 * MINUTE
# For a shorter job, the warning that it has not started would come together with the miss.
_SHORTEST_WORTH_A_WARNING = 5 * MINUTE
_LOOK_EVERY = MINUTE
_LOOK_EVERY_WHEN_SAFE = 5 * MINUTE


class Assessment(NamedTuple):
    standing: Standing
    run: RunOutlook
    next_at: float
    """When to assess it again, if nothing happens."""


def assess(
    forecaster: Forecaster,
    job: Job,
    window: DueWindow,
    runs: Sequence[Run],
    before: DeadlineOutlook | None,
    now: float,
) -> Assessment:
    """`runs` are the job's, and `before` is how this deadline stood at the last look."""
    run, estimate = _prospect(forecaster, job, window, runs, now)
    if run.phase is Phase.DONE:
        is_met = (run.ended_at or inf) <= window.due_at
        return Assessment(Standing.MET if is_met else Standing.MISSED, run, inf)
    chance = estimate.chance_after(window.due_at) if estimate else 0
    next_at = _next_look(run, chance, now)
    if now >= window.due_at:
        return Assessment(Standing.MISSED, run, next_at if run.phase is Phase.RUNNING else inf)
    if run.phase is Phase.FAILED:
        return Assessment(Standing.AT_RISK, run, next_at)
    if estimate is None:
        return Assessment(Standing.UNKNOWN, run, next_at)
    if before and before.standing is Standing.AT_RISK and before.run.phase is not Phase.FAILED:
        is_fresh = now - (before.warned_at or -inf) < _SHORTEST_DANGER
        at_risk = chance > _UNLIKELY or is_fresh
    else:
        at_risk = _is_likely_missed(run, chance, window.due_at, now)
    return Assessment(Standing.AT_RISK if at_risk else Standing.ON_COURSE, run, next_at)


def needs_warning(outlook: DeadlineOutlook) -> bool:
    """Once for each danger. A run that has been restarted since the last warning is a new one."""
    if outlook.standing is not Standing.AT_RISK or outlook.warnings >= MOST_WARNINGS:
        return False
    run = outlook.run
    is_restarted = run.phase is Phase.RUNNING and run.restarts > outlook.warned_restarts
    return outlook.warned_at is None or is_restarted


def danger_has_passed(outlook: DeadlineOutlook) -> bool:
    is_safe = outlook.standing in (Standing.ON_COURSE, Standing.MET)
    return is_safe and outlook.warned_at is not None


def _prospect(
    forecaster: Forecaster, job: Job, window: DueWindow, runs: Sequence[Run], now: float
) -> Prospect:
    """That of the run that is due: the first to succeed, else one under way, else the last."""
    ours = [run for run in runs if window.concerns(run, now)]
    if not ours:
        return forecaster.of_next_run(job, window, now)
    successes = [run for run in ours if run.attempt.succeeded]
    unfinished = [run for run in ours if not run.attempt.finished]
    current = successes[0] if successes else (unfinished or ours)[-1]
    outlook, estimate = forecaster.of_run(job, current, now, window.due_at)
    failures = [run for run in ours if run.attempt.finished and not run.attempt.succeeded]
    restarts = sum(run is not current and run.attempt.at <= current.attempt.at for run in failures)
    return Prospect(replace(outlook, usual_start=window.usual_start, restarts=restarts), estimate)


def _is_likely_missed(run: RunOutlook, chance: float, due_at: float, now: float) -> bool:
    if run.phase is Phase.NOT_STARTED and run.restart_by is not None:
        is_long = due_at - run.restart_by > _SHORTEST_WORTH_A_WARNING
        return is_long and now > run.restart_by and chance >= _LIKELY_WHEN_UNSTARTED
    return chance >= (_LIKELY_WHEN_CLOSE if due_at - now <= _CLOSE else _LIKELY)


def _next_look(run: RunOutlook, chance: float, now: float) -> float:
    """At round times, so that a replay looks when the watcher did."""
    if run.forecast is None:
        return inf
    if run.phase is Phase.NOT_STARTED and run.usual_start and run.restart_by:
        asleep_until = min(run.usual_start, run.restart_by)
        if now < asleep_until:
            return next_round_time(asleep_until, _LOOK_EVERY)
        is_safe = now < run.restart_by - _LOOK_EVERY_WHEN_SAFE
    elif run.phase is Phase.FAILED:
        is_safe = not 0 <= (run.restart_by or 0) - now <= _LOOK_EVERY_WHEN_SAFE
    else:
        is_safe = chance <= _UNLIKELY
    return next_round_time(now, _LOOK_EVERY_WHEN_SAFE if is_safe else _LOOK_EVERY)


def next_round_time(after: float, every: float) -> float:
    return (after // every + 1) * every
