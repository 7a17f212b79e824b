"""What each page shows. A page never changes anything."""

import zlib
from collections import Counter
from typing import Any

from sqlalchemy import Connection

from monitor.common.clock import DAY
from monitor.common.codes import FINISHED, Status
from monitor.common.errors import UsageError
from monitor.watcher.alerts.findings import RECOVERY
from monitor.watcher.alerts.records import Finding
from monitor.watcher.alerts.silences import Silences
from monitor.watcher.records import RUN, SESSION, Attempt, Job
from monitor.watcher.state import browsing, outbox, totals
from monitor.watcher.state.alerts import open_alerts, require_alert
from monitor.watcher.state.browsing import Span
from monitor.watcher.state.silences import load_silences
from monitor.watcher.views.finding import FindingView
from monitor.watcher.web.console import drawing
from monitor.watcher.web.console.drawing import Scale
from monitor.watcher.web.console.live import Line, Live
from monitor.watcher.web.source import Source

Values = dict[str, Any]

_MOST_ALERTS = 100
_MOST_UNFINISHED = 30
_MOST_SPANS = 15_000
_MOST_LANES = 40
_MOST_LISTED = 60
_MOST_JOBS = 200
_MOST_LINES = 600


class Missing(UsageError):
    """There is no such page."""


class Pages:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._live = Live(source)

    def now(self, days_ago: int) -> Values:
        source, now = self._source, self._source.clock()
        names = list(source.config.repositories)
        with source.store.reading() as connection:
            silences = load_silences(connection, now)
            hushes = Silences(silences, source.config)
            alerts = open_alerts(connection, _MOST_ALERTS)
            alerts.sort(key=lambda a: (bool(a.acknowledged_at), a.lead.severity != "critical"))
            unfinished = browsing.unfinished(connection, names, _MOST_UNFINISHED)
            groups = [g for g in totals.unfinished(connection) if g.repository in names]
            return {
                "alerts": [(a, self._item(a.lead), hushes.mute(a.lead, now)) for a in alerts],
                "alert_count": sum(totals.open_alert_counts(connection).values()),
                "silences": silences,
                "backlog": outbox.backlog(connection, now),
                "unfinished": self._with_jobs(connection, unfinished),
                "unfinished_count": sum(group.how_many for group in groups),
                "days_ago": days_ago,
                **self._timeline(connection, now - days_ago * DAY, [] if days_ago else unfinished),
            }

    def _timeline(self, connection: Connection, end: float, unfinished: list[Attempt]) -> Values:
        spans = browsing.spans(connection, end - DAY, end, _MOST_SPANS)
        is_cut = len(spans) == _MOST_SPANS
        scale = Scale(spans[-1].at if is_cut else end - DAY, end)
        running = [
            Span(a.id, a.job_id, a.kind, a.status, a.began_at, a.at)
            for a in unfinished
            if a.status == Status.RUNNING
        ]
        lanes, job_count = drawing.lanes([*spans, *running], scale, _MOST_LANES)
        jobs = browsing.jobs_by_id(connection, [lane.job_id for lane in lanes])
        return {
            "scale": scale,
            "is_cut": is_cut,
            "lanes": [(jobs[lane.job_id], lane.bars) for lane in lanes],
            "job_count": job_count,
            "ended": Counter(span.status for span in spans if span.kind == SESSION),
        }

    def alert(self, alert_id: int) -> Values:
        source, now = self._source, self._source.clock()
        with source.store.reading() as connection:
            try:
                alert = require_alert(connection, alert_id)
            except UsageError:
                raise Missing(f"There is no alert {alert_id}, or no longer.") from None
            lead = alert.lead
            lead.message = browsing.packed_message(connection, lead.id)
            found = browsing.findings_of_alert(connection, alert_id, _MOST_LISTED)
            silences = load_silences(connection, now)
            runs = self._runs(connection, lead.repository, lead.facts.instance, lead.facts.plan_run)
            return {
                "alert": alert,
                "item": self._item(lead),
                "run": runs[-1] if runs and lead.kind == SESSION else None,
                "others": [(f, self._item(f)) for f in found if f.id != lead.id],
                "deliveries": browsing.deliveries_of(connection, [lead.id, *(f.id for f in found)]),
                "mute": Silences(silences, source.config).mute(lead, now),
                "silences": [silence for silence in silences if silence.covers(lead)],
            }

    def jobs(self, words: str) -> Values:
        words = " ".join(words.replace("\0", "")[:200].split())
        with self._source.store.reading() as connection:
            numbers = [int(words)] if words.isdecimal() and len(words) < 19 else []
            numbered = browsing.attempts_numbered(connection, numbers)[-_MOST_LISTED:]
            jobs = browsing.find_jobs(connection, words, _MOST_JOBS + 1)
            return {
                "words": words,
                "numbered": self._with_jobs(connection, numbered),
                "jobs": jobs[:_MOST_JOBS],
                "has_more": len(jobs) > _MOST_JOBS,
            }

    def job(self, job_id: int) -> Values:
        with self._source.store.reading() as connection:
            job = self.require_job(connection, job_id)
            attempts = browsing.attempts_of_job(connection, job_id, _MOST_LISTED)
        finished = [attempt for attempt in reversed(attempts) if attempt.finished]
        return {
            "job": job,
            "attempts": attempts,
            "rows": drawing.chart([(a, a.rows) for a in finished if a.kind == SESSION]),
            "durations": drawing.chart([(a, a.duration or 0) for a in finished]),
        }

    def attempt(self, attempt_id: int) -> Values:
        store, now = self._source.store, self._source.clock()
        with store.reading() as connection:
            attempt = browsing.attempt_by_id(connection, attempt_id)
            if attempt is None:
                raise Missing("The watcher has no record of this, or no longer.")
            job = self.require_job(connection, attempt.job_id)
        # A row that has been restarted or purged would tell of another attempt, or of none.
        steps = self._live.steps(job.repository, attempt) if attempt.current else None
        with store.reading() as connection:
            kin = browsing.started_by(connection, job.repository, attempt, now)
            lines = [] if steps and attempt.kind == RUN else list(map(_line_of, kin))
            lines = _shortened([*(steps or ()), *lines])
            numbers = {attempt.number, attempt.parent or 0, *(ln.session or 0 for ln in lines)}
            known = browsing.attempts_numbered(connection, numbers - {0}, job.repository)
            findings = browsing.findings_of_attempt(connection, attempt.id)
            runs = self._runs(connection, job.repository, attempt.instance, attempt.plan_run)
            cause, message = _error_of(connection, attempt, findings)
        sessions = [a for a in known if a.kind == SESSION]
        # Of a session that was restarted, the attempt that had begun by the time this one ended.
        end = attempt.at + 2 if attempt.finished else float("inf")
        ids = {a.number: a.id for a in reversed(sessions)}
        ids |= {a.number: a.id for a in sessions if (a.began_at or a.at) <= end}
        for line in lines:
            line.attempt_id = line.attempt_id or ids.get(line.session or 0)
        times = [at for line in lines for at in (line.began_at, line.ended_at) if at]
        is_running = attempt.current and not attempt.finished
        times += [attempt.began_at or attempt.at, now if is_running else attempt.at]
        same = [a for a in known if (a.kind, a.number) == (attempt.kind, attempt.number)]
        return {
            "attempt": attempt,
            "job": job,
            "cause": cause,
            "message": message,
            "findings": [(f, self._item(f)) for f in findings if f.key != RECOVERY],
            "lines": lines,
            "is_shortened": len(steps or ()) > _MOST_LINES,
            "is_unreadable": attempt.current and steps is None,
            "scale": Scale(min(times), max(times)),
            "parent_id": ids.get(attempt.parent or 0),
            "run": runs[-1] if runs and attempt.kind == SESSION else None,
            "others": [a for a in same if a.id != attempt.id][-_MOST_LISTED:],
        }

    def require_job(self, connection: Connection, job_id: int) -> Job:
        if job := browsing.jobs_by_id(connection, [job_id]).get(job_id):
            return job
        raise Missing("There is no such job.")

    def _runs(
        self, connection: Connection, repository: str, instance: int | None, run: int | None
    ) -> list[Attempt]:
        found = browsing.attempts_numbered(connection, [instance] if instance else [], repository)
        return [a for a in found if a.kind == RUN and a.run == run]

    def _with_jobs(self, connection: Connection, found: list[Attempt]) -> list[tuple[Attempt, Job]]:
        jobs = browsing.jobs_by_id(connection, {attempt.job_id for attempt in found})
        return [(attempt, jobs[attempt.job_id]) for attempt in found]

    def _item(self, finding: Finding) -> FindingView:
        return FindingView(finding, self._source.config.zone_of(finding.facts.repository), "full")


def _line_of(a: Attempt) -> Line:
    status = a.status if a.finished or a.current else "gone"
    return Line(a.name, status, a.began_at, a.ended_at, a.rows, 0, "session", a.number, a.id)


def _shortened(lines: list[Line]) -> list[Line]:
    """A huge plan keeps what failed or runs, and of the rest the beginning."""
    urgent = [i for i, ln in enumerate(lines) if ln.status and ln.status not in {*FINISHED, "A"}]
    failed = [i for i, line in enumerate(lines) if line.status == Status.ERROR]
    kept = list(dict.fromkeys([*failed, *urgent, *range(len(lines))]))[:_MOST_LINES]
    return [lines[index] for index in sorted(kept)]


def _error_of(connection: Connection, attempt: Attempt, found: list[Finding]) -> tuple[str, str]:
    """The cause and the whole message: as the repository has them, or as they were mailed."""
    if attempt.error and attempt.error.cause.text:
        cause, packed = attempt.error.cause.text, attempt.error.packed_message
    elif finding := next((f for f in found if f.facts.cause), None):
        cause, packed = finding.facts.cause, browsing.packed_message(connection, finding.id)
    else:
        return "", ""
    return cause, zlib.decompress(packed).decode() if packed else ""
