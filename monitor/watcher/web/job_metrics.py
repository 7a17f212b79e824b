"""The series of each job.

They are nearly all of a scrape, so they are written as text directly: the client library takes
several times as long.
"""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import product
from operator import add, attrgetter

from sqlalchemy import Connection

from monitor.watcher.records import RUN, SESSION, Job
from monitor.watcher.state import totals

OTHER = "(other)"

_totals = attrgetter(*totals.TOTALS)
_STATUSES = ("done", "warning", "error")
_OPERATIONS = ("insert", "update", "delete", "error")
_STATUS_VALUES = {"D": 0, "M": 1, "E": 2}


@dataclass(slots=True)
class Series:
    """The jobs with the same labels, which differ by entity alone."""

    first_id: int
    totals: tuple[int, ...]
    latest: Job | None = None
    last_success_at: float | None = None

    def add(self, job: Job) -> None:
        self.totals = tuple(map(add, self.totals, _totals(job)))
        if self.latest is None or (job.last_at or 0) > (self.latest.last_at or 0):
            self.latest = job
        self.last_success_at = max(self.last_success_at or 0, job.last_success_at or 0) or None


class JobSeries:
    """The first `most` jobs have series of their own. The rest share one in each repository."""

    def __init__(
        self,
        connection: Connection,
        repositories: Collection[str],
        most: int,
        read: Collection[str],
    ) -> None:
        """`read` are the repositories whose history is complete enough to say what came last."""
        jobs = totals.first_jobs(connection, repositories, most)
        self.highest = jobs[-1].id if jobs else 0
        self.absent = [job.id for job in jobs if job.placeholder]
        self.beyond_limit = dict.fromkeys(repositories, 0)
        self._series: dict[str, dict[str, Series]] = {SESSION: {}, RUN: {}}
        for job in jobs:
            if not job.placeholder:
                series = self._of(job.repository, job.kind, job.name, job.context, job.id)
                series.add(job)
                if job.repository not in read:
                    series.latest = series.last_success_at = None
        if len(jobs) == most:
            for repository, kind in product(repositories, self._series):
                count, first, *sums = totals.later_totals(connection, repository, kind, jobs[-1].id)
                if count:
                    series = self._of(repository, kind, OTHER, "", first)
                    series.totals = tuple(map(add, series.totals, sums))
                    self.beyond_limit[repository] += count
                    self.highest = max(self.highest, first)

    def text(self, is_new: Callable[[int], bool]) -> str:
        sessions, runs = self._series[SESSION], self._series[RUN]
        for series in (*sessions.values(), *runs.values()):
            if is_new(series.first_id):
                series.totals = (0,) * len(series.totals)
        return "".join(
            [
                *_counter("sessions", "Sessions that have ended.", sessions, "status", _STATUSES),
                *_counter("rows", "Rows that they wrote.", sessions, "operation", _OPERATIONS, 3),
                *_gauges("last", "session", sessions),
                *_gauge(
                    "last_rows",
                    "Inserts plus updates of the last session.",
                    ((labels, s.latest.last_rows) for labels, s in sessions.items() if s.latest),
                ),
                *_counter("plan_runs", "Plan runs that have ended.", runs, "status", _STATUSES),
                *_gauges("plan_last", "run", runs),
            ]
        )

    def _of(self, repository: str, kind: str, name: str, context: str, job_id: int) -> Series:
        noun = "scenario" if kind == SESSION else "plan"
        labels = (
            f"context={_quoted(context)},repository={_quoted(repository)},{noun}={_quoted(name)}"
        )
        return self._series[kind].setdefault(labels, Series(job_id, (0,) * len(totals.TOTALS)))


def _quoted(value: str) -> str:
    return '"' + value.replace("\\", r"\\").replace("\n", r"\n").replace('"', r"\"") + '"'


def _heading(name: str, kind: str, meaning: str) -> str:
    return f"# HELP loadwatch_{name} {meaning}\n# TYPE loadwatch_{name} {kind}\n"


def _counter(
    name: str,
    meaning: str,
    series: dict[str, Series],
    label: str,
    values: tuple[str, ...],
    first_total: int = 0,
) -> Iterator[str]:
    yield _heading(f"{name}_total", "counter", meaning)
    for index, value in enumerate(values, first_total):
        start, end = f"loadwatch_{name}_total{{", f',{label}="{value}"}}'
        yield "".join([f"{start}{labels}{end} {s.totals[index]}\n" for labels, s in series.items()])


def _gauge(name: str, meaning: str, samples: Iterable[tuple[str, float | None]]) -> Iterator[str]:
    yield _heading(name, "gauge", meaning)
    yield "".join([f"loadwatch_{name}{{{key}}} {v}\n" for key, v in samples if v is not None])


def _gauges(prefix: str, noun: str, series: dict[str, Series]) -> Iterator[str]:
    latest = [(labels, s.latest) for labels, s in series.items() if s.latest]
    yield from _gauge(
        f"{prefix}_success_timestamp_seconds",
        f"When the last successful {noun} ended.",
        ((labels, s.last_success_at) for labels, s in series.items()),
    )
    yield from _gauge(
        f"{prefix}_end_timestamp_seconds",
        f"When the last {noun} ended.",
        ((labels, job.last_at) for labels, job in latest),
    )
    yield from _gauge(
        f"{prefix}_status",
        f"How the last {noun} ended: 0 done, 1 warning, 2 error.",
        ((labels, _STATUS_VALUES.get(job.last_status or "")) for labels, job in latest),
    )
    yield from _gauge(
        f"{prefix}_duration_seconds",
        f"How long the last {noun} took.",
        ((labels, job.last_duration) for labels, job in latest),
    )
