"""What helps to fix a failure: what has changed, and what happened the last time."""

from sqlalchemy import ColumnElement, Connection, func, select

from monitor.common.codes import SUCCEEDED
from monitor.watcher.alerts.records import Difference, Finding, Hints, Precedent
from monitor.watcher.state.tables import acknowledgements, alerts, attempts, findings

_a, _f = attempts.c, findings.c
_COMPARED = {"version": "scenario version", "blueprint": "blueprint", "agent": "agent"}


def hints_for(connection: Connection, finding: Finding) -> Hints | None:
    """None unless it is about an error. It costs a few look-ups by index, so ask only for leads."""
    if not (finding.attempt_id and finding.key.startswith(("error:", "hidden_error:"))):
        return None
    return Hints(_differences(connection, finding), _precedent(connection, finding))


def _differences(connection: Connection, finding: Finding) -> list[Difference]:
    query = select(*(_a[name] for name in _COMPARED))
    failed = connection.execute(query.where(_a.id == finding.attempt_id)).first()
    earlier = _a.job_id == finding.job_id, _a.at <= finding.at, _a.id != finding.attempt_id
    last_success = query.where(*earlier, _a.status.in_(sorted(SUCCEEDED))).order_by(_a.at.desc())
    succeeded = connection.execute(last_success.limit(1)).first()
    if failed is None or succeeded is None:
        return []
    return [
        Difference(what, str(was), str(now))
        for what, was, now in zip(_COMPARED.values(), succeeded, failed, strict=True)
        if None not in (was, now) and was != now
    ]


def _precedent(connection: Connection, finding: Finding) -> Precedent | None:
    """The job's own last alert with this cause, or else any job's."""
    if finding.facts.vague or not finding.facts.cause:
        return None
    same_cause = _f.key == finding.key, _f.repository == finding.repository
    # What failed beside this one is no precedent: it must have been over by now.
    was_over = _f.closed_as.is_not(None) | (_f.mended_at <= finding.at)
    earlier = *same_cause, was_over, _f.id < finding.id, _f.alert_id.is_not(None)
    return _latest(connection, *earlier, _f.job_id == finding.job_id) or _latest(
        connection, *earlier, _f.cause_key.is_(None)
    )


def _latest(connection: Connection, *wanted: ColumnElement[bool]) -> Precedent | None:
    query = select(
        _f.alert_id, _f.job_id, _f.at, _f.mended_at, _f.facts["job"].as_string().label("job")
    )
    last = connection.execute(query.where(*wanted).order_by(_f.id.desc()).limit(1)).first()
    if last is None:
        return None
    recovered_after = None
    if last.mended_at is not None:
        streak = _f.alert_id == last.alert_id, _f.job_id == last.job_id
        began = select(func.min(_f.at)).where(*streak, _f.mended_at == last.mended_at)
        recovered_after = last.mended_at - connection.scalar(began)
    return Precedent(last.job, last.at, recovered_after, _comment(connection, last.alert_id))


def _comment(connection: Connection, alert_id: int) -> str:
    """The last thing that somebody wrote, with their name."""
    closing = select(alerts.c.closed_by, alerts.c.closing_note).where(
        alerts.c.id == alert_id, alerts.c.closed_by.is_not(None), alerts.c.closing_note != ""
    )
    k = acknowledgements.c
    acknowledging = select(k.name, k.comment).where(k.alert_id == alert_id, k.comment != "")
    for query in (closing, acknowledging.order_by(k.id.desc()).limit(1)):
        if row := connection.execute(query).first():
            name, comment = row
            return f'{name} wrote: "{comment}"'
    return ""
