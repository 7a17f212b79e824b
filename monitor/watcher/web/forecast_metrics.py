"""The series about each plan's forecast and deadlines."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from math import inf

from prometheus_client import Metric
from prometheus_client.metrics_core import CounterMetricFamily, GaugeMetricFamily
from sqlalchemy import Connection

from monitor.watcher.forecast.outlook import Phase
from monitor.watcher.records import RUN, JobKey
from monitor.watcher.state.deadlines import deadlines_between, running_plans, totals_of_deadlines

_LABELS = ["repository", "plan", "context"]

_Series = tuple[str, str, str]


def forecast_metrics(
    connection: Connection, repositories: Collection[str], now: float
) -> Iterator[Metric]:
    """The entities and instances of a plan share its series."""

    def is_shown(job: JobKey) -> bool:
        return job.kind == RUN and job.repository in repositories

    running = [(plan.job, plan.outlook) for plan in running_plans(connection) if is_shown(plan.job)]
    ahead = [its for its in deadlines_between(connection, now, inf) if is_shown(its.job)]
    unstarted = [(job, its.run) for job, its in ahead if its.run.phase is Phase.NOT_STARTED]
    starts = sorted(((run.began_at, job) for job, run in running if run.began_at), reverse=True)
    yield _gauge("running_since", "When the plan's oldest unfinished run began.", starts)
    # A run that is under way goes before the next one, which is still to come.
    ends = [
        end
        for runs in (unstarted, running)
        for end in sorted((run.forecast.expected_end, job) for job, run in runs if run.forecast)
    ]
    yield _gauge("expected_end", "When the run under way, or else the next, should end.", ends)
    due = [(its.due_at, job) for job, its in reversed(ahead)]
    yield _gauge("deadline", "The plan's next deadline.", due)

    # A series starts at zero, so that `increase()` sees its first deadline.
    counts = {_series(job): Counter[str]() for job, _ in ahead}
    for job, met, missed in totals_of_deadlines(connection):
        if is_shown(job):
            counts.setdefault(_series(job), Counter()).update(met=met, missed=missed)
    meaning = "Deadlines that were met or missed."
    totals = CounterMetricFamily("loadwatch_plan_deadlines", meaning, labels=[*_LABELS, "outcome"])
    for series, its_counts in counts.items():
        for outcome in ("met", "missed"):
            totals.add_metric([*series, outcome], its_counts[outcome])
    yield totals


def _gauge(name: str, meaning: str, times: Iterable[tuple[float, JobKey]]) -> Metric:
    """Of several times for one series, the last given counts."""
    family = GaugeMetricFamily(f"loadwatch_plan_{name}_timestamp_seconds", meaning, labels=_LABELS)
    for series, at in {_series(job): at for at, job in times}.items():
        family.add_metric(series, round(at))
    return family


def _series(job: JobKey) -> _Series:
    return job.repository, job.name, job.context
