"""Converts the rule states of format 0001 for revision 0002. Like a revision, it never changes.

Format 0001 has one state for a job and a rule, whatever the place. It does not know the step or
the parent's job, which become "?", and a consequence does not keep its alert open.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import sqlalchemy as sa

_FAILURES_KEPT = 20
_FINDINGS = sa.text(
    "select f.id, f.alert_id, f.kind, f.number, f.attempt_id, f.at, f.found_at, f.key, f.facts, "
    "f.repository, f.job_id, a.status from findings f left join attempts a on a.id = f.attempt_id "
    "where f.job_id = :job and f.rule = :rule and f.mended_at is null order by f.id"
).columns(facts=sa.JSON())
_LAST_FINDING = sa.text("select key, facts from findings where id = :id").columns(facts=sa.JSON())
_TOLD = sa.text(
    "select n.receiver, n.derived from notices n join alerts a on a.id = n.alert_id "
    "where n.finding_id = :id and a.closed_at is null"
)
_FAILED = sa.text(
    "select id, job_id, at, began_at, parent from attempts where repository = :repository "
    "and kind = :kind and number = :number and run = :run and status = 'E' order by id desc"
)
_COUNT_IN = sa.text("update findings set streak_id = :streak where id = :id")

Document = dict[str, Any]


def convert_rule_state(connection: sa.Connection, old: Mapping[str, Any]) -> Iterator[Document]:
    """One new state for each plan, or kind of start, at which the job has unresolved findings."""
    common = {name: old[name] for name in ("job_id", "rule", "touched_at", "causes")}
    by_place = defaultdict(list)
    for row in connection.execute(_FINDINGS, {"job": old["job_id"], "rule": old["rule"]}).all():
        by_place[_place(row)].append(row)
    if not (old["streak"] and by_place):
        yield from _recovered_state(connection, old, common)
        return
    for place, rows in by_place.items():
        first, last = rows[0], rows[-1]
        connection.execute(_COUNT_IN, [{"streak": first.id, "id": row.id} for row in rows])
        is_open = bool(old["receivers"]) and old["mended_at"] is None
        told = [row.receiver for row in connection.execute(_TOLD, {"id": last.id})]
        receivers = list(dict.fromkeys([*(old["receivers"] if is_open else ()), *told]))
        alert_id = old["alert_id"] if is_open else last.alert_id if receivers else None
        facts, kind = last.facts, last.key.partition(":")[0]
        is_failed_plan = last.kind == "run" and kind == "error"
        plan_key = f"{facts['job']}\n{facts.get('context', '')}\n{facts.get('entity', '')}"
        kept = rows[:1] + rows[1:][1 - _FAILURES_KEPT :]
        yield common | {
            "id": first.id,
            "place": place,
            "name": facts["job"],
            "rule_kind": kind,
            "streak": old["streak"] if len(by_place) == 1 else len(rows),
            "alert_id": alert_id,
            "receivers": receivers,
            "plan_key": plan_key if is_failed_plan else None,
            "failures": [_failure(connection, row, old["unfinished"]) for row in kept],
        }


def _recovered_state(
    connection: sa.Connection, old: Mapping[str, Any], common: Document
) -> Iterator[Document]:
    """It is kept for an hour, in case the job fails again."""
    last = connection.execute(_LAST_FINDING, {"id": old["finding_id"]}).first()
    if last and old["mended_at"] is not None:
        yield common | {
            "id": old["finding_id"],
            "name": last.facts["job"],
            "rule_kind": last.key.partition(":")[0],
            "alert_id": old["alert_id"],
            "receivers": old["receivers"],
            "resolved_at": old["mended_at"],
            "failures": [],
        }


def _place(finding: sa.Row[Any]) -> tuple[str, str, str]:
    facts = finding.facts
    caller = "?" if facts.get("ancestors") else ""
    if finding.kind != "session" or facts.get("instance") is None:
        return "", "", caller
    return facts.get("plan") or "?", "?", caller


def _failure(connection: sa.Connection, row: sa.Row[Any], unfinished: Sequence[int]) -> Document:
    told = connection.execute(_TOLD, {"id": row.id}).all()
    kind, _, key = row.key.partition(":")
    failure = {
        "finding_id": row.id,
        "at": row.at,
        "alert_id": row.alert_id,
        "is_consequence": bool(told) and all(its.derived for its in told),
    }
    if kind == "hidden_error":
        failure["evidence"] = "counts" if key == "rejects" else "steps"
    if kind == "deadline" and row.facts.get("reason", "").startswith("It was due by"):
        failure["earliest_starts"] = [0, 0]  # Any whole run, as the due one's start was not kept.
    if row.attempt_id is None:
        return failure
    facts, ancestors = row.facts, row.facts.get("ancestors") or [None]
    execution = {
        "job_id": row.job_id,
        "attempt_id": row.attempt_id,
        "number": row.number,
        "at": row.at,
        "seen_at": row.found_at,
        "status": "R" if row.attempt_id in unfinished else row.status or "E",
        "kind": row.kind,
        "place": _place(row),
        "instance": facts.get("instance"),
        "plan_run": facts.get("plan_run"),
        "parent": ancestors[0],
        "root": ancestors[-1],
        "began_at": facts.get("began_at"),
    }
    is_failed_session = kind == "error" and row.kind == "session"
    containers = _containers(connection, row, execution) if is_failed_session else []
    return failure | {"execution": execution, "containers": containers}


def _containers(connection: sa.Connection, row: sa.Row[Any], inner: Document) -> list[Document]:
    """The topmost parent and the plan run, as far as they have failed."""
    containers = []
    for kind, number, run in (
        ("session", inner["root"], 0),
        ("run", inner["instance"], inner["plan_run"]),
    ):
        if number is None:
            continue
        wanted = {"repository": row.repository, "kind": kind, "number": number, "run": run}
        if (failed := connection.execute(_FAILED, wanted).first()) is None:
            break
        containers.append(
            inner
            | {
                "job_id": failed.job_id,
                "attempt_id": failed.id,
                "number": number,
                "at": failed.at,
                "status": "E",
                "kind": kind,
                "place": (*inner["place"][:2], "") if kind == "session" else ("", "", ""),
                "parent": None,
                "root": None,
                "began_at": failed.began_at,
            }
        )
    return containers
