"""Proposes deadline and no-rows rules from a repository's history, with the evidence."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime, tzinfo
from itertools import pairwise
from math import ceil
from statistics import median
from typing import Any

from monitor.common.clock import DAY, HOUR, MINUTE, format_duration
from monitor.common.cron import Cron
from monitor.common.settings.values import write_duration
from monitor.watcher.backtest.replay import history_readers, naming
from monitor.watcher.config import WatcherConfig
from monitor.watcher.records import RUN, SESSION, Attempt
from monitor.watcher.rules.registry import RuleSet
from monitor.watcher.settings.match import Labels
from monitor.watcher.sources.odi import ancestry
from monitor.watcher.sources.odi.past import read_past
from monitor.watcher.sources.odi.reader import Reader

HISTORY = 90 * DAY

_LEAST_SUCCESSES = 10
_LEAST_DEADLINES = 8
# History has its bad nights too, which must not pass for the job's habits.
_EMPTY_SHARE = 0.02
_MET_SHARE = 0.9
_RUNS_ON_WEEKDAY = 0.75
_MARGIN = 30 * MINUTE
_ROUND_TO = 15 * MINUTE
_WIDEST_SPREAD = 8 * HOUR
_RETIRED_AFTER = 35 * DAY


@dataclass(frozen=True)
class Proposal:
    rule: dict[str, Any]
    evidence: str


@dataclass
class _Record:
    """The successes of one job."""

    latest: Attempt
    ends: list[float] = field(default_factory=list)
    empty: int = 0
    fewest_rows: float = float("inf")


def propose(config: WatcherConfig, now: float) -> list[Proposal]:
    """For jobs that no rule of that kind covers yet: plans first, then the largest loads."""
    taken = {rule.name for rule in config.rules}
    notify = next(iter(config.receivers), "admins")
    rule_set, proposals = RuleSet(config.rules), []
    with history_readers(config) as readers:
        by_repository = {}
        for repository, reader in readers.items():
            with naming(repository):
                by_repository[repository] = _records(reader, now)
    for repository, records in by_repository.items():
        settings = config.repositories[repository]
        for record in records:
            job = record.latest
            match = {
                "plan" if job.kind == RUN else "name": job.job_name,
                "context": job.context,
                "entity": job.entity,
                "repository": repository if len(config.repositories) > 1 else "",
            }
            labels = Labels.of(repository, job)
            covered = {rule.kind for rule in rule_set.rules_for(labels)}
            for ending, keys, evidence in _habits(record, settings.timezone, now):
                if keys["kind"] not in covered:
                    name = _free_name(f"{job.job_name}-{ending}", taken)
                    chosen = {key: value for key, value in match.items() if value}
                    rule = {"name": name, **keys, "match": chosen, "notify": notify}
                    proposals.append(Proposal(rule, evidence))
    return proposals


def _records(reader: Reader, now: float) -> list[_Record]:
    by_job: dict[tuple[str, ...], _Record] = {}
    for a in read_past(reader, now - HISTORY, now):
        if a.succeeded:
            key = a.kind, a.job_name, a.context, a.entity
            record = by_job.get(key) or by_job.setdefault(key, _Record(a))
            record.latest = a if a.at > record.latest.at else record.latest
            record.ends.append(a.at)
            record.empty += a.rows == 0
            if a.rows:
                record.fewest_rows = min(record.fewest_rows, a.rows)
    active = [record for record in by_job.values() if record.latest.at > now - _RETIRED_AFTER]
    ancestry.place(reader, [r.latest for r in active if r.latest.kind == SESSION])
    return sorted(active, key=lambda r: (r.latest.kind != RUN, -r.latest.rows, r.latest.job_name))


def _habits(record: _Record, zone: tzinfo, now: float) -> Iterator[tuple[str, dict[str, str], str]]:
    job, ends = record.latest, sorted(record.ends)
    # What a plan or a parent starts is late with it, and would only add a mail.
    if job.kind == RUN or not (job.parent or job.instance):
        is_frequent = len(ends) > 1 and median(b - a for a, b in pairwise(ends)) < 13 * HOUR
        if found := _period(ends, now) if is_frequent else _deadline(ends, zone, now):
            yield "on-time", {"kind": "deadline", **found[0]}, found[1]
    loads = len(ends) >= _LEAST_SUCCESSES and record.empty <= _EMPTY_SHARE * len(ends)
    if job.kind == SESSION and loads:
        loaded = f"{len(ends) - record.empty:,} of {len(ends):,} successes loaded rows"
        yield "empty", {"kind": "no_rows"}, f"{loaded}, at least {record.fewest_rows:,}."


def _period(ends: Sequence[float], now: float) -> tuple[dict[str, str], str] | None:
    """For a job that runs several times a day."""
    longest = max(b - a for a, b in pairwise(ends))
    period = ceil(max(longest * 1.25, longest + _MARGIN) / _ROUND_TO) * _ROUND_TO
    if now - ends[0] < 7 * DAY or len(ends) < _LEAST_SUCCESSES or now - ends[-1] > period:
        return None
    evidence = f"{len(ends):,} successes in {format_duration(now - ends[0])}"
    return {
        "within": write_duration(period)
    }, f"{evidence}, at most {format_duration(longest)} apart."


def _deadline(ends: Sequence[float], zone: tzinfo, now: float) -> tuple[dict[str, str], str] | None:
    """For a job that ends at about the same time on certain weekdays."""
    usual = _usual_end(ends, zone)
    if usual is None:
        return None
    hour, minute = divmod(ceil((usual + _MARGIN) / _ROUND_TO) * _ROUND_TO % DAY // MINUTE, 60)
    daily, met = Cron(f"{minute} {hour} * * *"), defaultdict(list)
    at = ends[0] - 1
    while (at := daily.after(at, zone)) <= now:
        # Only a success near its usual time meets it: a late one would pass for the next day's.
        is_met = bisect_right(ends, at) > bisect_right(ends, at - DAY / 2)
        met[datetime.fromtimestamp(at, zone).isoweekday() % 7].append((at, is_met))
    days = [d for d in sorted(met) if sum(m for _, m in met[d]) >= _RUNS_ON_WEEKDAY * len(met[d])]
    kept = [is_met for _, is_met in sorted(entry for day in days for entry in met[day])]
    if len(kept) < _LEAST_DEADLINES or sum(kept) < _MET_SHARE * len(kept) or not any(kept[-2:]):
        return None
    weekdays = {"0,1,2,3,4,5,6": "*", "1,2,3,4,5": "1-5"}.get(w := ",".join(map(str, days)), w)
    by = f"{int(usual // HOUR):02}:{int(usual % HOUR // MINUTE):02}"
    evidence = f"It usually ends by {by}, and met {sum(kept)} of the last {len(kept)} such times."
    return {"by": f"{minute} {hour} * * {weekdays}"}, evidence


def _usual_end(ends: Sequence[float], zone: tzinfo) -> float | None:
    """The time of day by which nearly all end, if they end close together; it may span midnight."""
    local = (datetime.fromtimestamp(end, zone) for end in ends)
    times = sorted(t.hour * HOUR + t.minute * MINUTE + t.second for t in local)
    around, most = times + [time + DAY for time in times], ceil(0.95 * len(times)) - 1
    spread, last = min((around[i + most] - around[i], around[i + most]) for i in range(len(times)))
    return last % DAY if spread <= _WIDEST_SPREAD else None


def _free_name(wanted: str, taken: set[str]) -> str:
    name = stem = "-".join(wanted.lower().replace("_", " ").split())
    serial = 1
    while name in taken:
        serial += 1
        name = f"{stem}-{serial}"
    taken.add(name)
    return name
