"""The series about each plan's forecast and deadlines."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator

from prometheus_client import Metric
from prometheus_client.metrics_core import CounterMetricFamily, GaugeMetricFamily
from sqlalchemy import Connection

from monitor.watcher.records import RUN, JobKey
from monitor.watcher.state.deadlines import totals_of_deadlines
from monitor.watcher.state.lookups.plan_times import PlanTimes, deadline_times, running_plan_times

_LABELS = ["repository", "plan", "context"]

_Series = tuple[str, str, str]


def forecast_metrics(
    connection: Connection, repositories: Collection[str], now: float
) -> Iterator[Metric]:
    """The entities and instances of a plan share its series."""
    running = running_plan_times(connection, repositories)
    ahead = deadline_times(connection, repositories, now)
    starts = sorted(((its.at, _series(its)) for its in running if its.at), reverse=True)
    yield _gauge("running_since", "When the plan's oldest unfinished run began.", starts)
    # A run that is under way goes before the next one, which is still to come.
    ends = [
        end
        for runs in (ahead, running)
        for end in sorted((its.expected_end, _series(its)) for its in runs if its.expected_end)
    ]
    yield _gauge("expected_end", "When the run under way, or else the next, should end.", ends)
    due = sorted(((its.at, _series(its)) for its in ahead if its.at), reverse=True)
    yield _gauge("deadline", "The plan's next deadline.", due)

    # A series starts at zero, so that `increase()` sees its first deadline.
    counts = {_series(its): Counter[str]() for its in ahead}
    for job, met, missed in totals_of_deadlines(connection):
        if job.kind == RUN and job.repository in repositories:
            counts.setdefault(_series(job), Counter()).update(met=met, missed=missed)
    meaning = "Deadlines that were met or missed."
    totals = CounterMetricFamily("loadwatch_plan_deadlines", meaning, labels=[*_LABELS, "outcome"])
    for series, its_counts in counts.items():
        for outcome in ("met", "missed"):
            totals.add_metric([*series, outcome], its_counts[outcome])
    yield totals


def _gauge(name: str, meaning: str, times: Iterable[tuple[float, _Series]]) -> Metric:
    """Of several times for one series, the last given counts."""
    family = GaugeMetricFamily(f"loadwatch_plan_{name}_timestamp_seconds", meaning, labels=_LABELS)
    for series, at in {series: at for at, series in times}.items():
        family.add_metric(series, round(at))
    return family


def _series(job: JobKey | PlanTimes) -> _Series:
    return job.repository, job.name, job.context
