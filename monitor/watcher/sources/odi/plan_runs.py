"""Reads plan instances with their trees and step logs."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from datetime import tzinfo
from functools import lru_cache
from typing import Any

from sqlalchemy import Row

from monitor.common.codes import FINISHED, Status
from monitor.common.plan_tree import PlanTree, TreeStep
from monitor.watcher.plan_runs import PlanRun, StepLog
from monitor.watcher.records import RUN, Attempt
from monitor.watcher.sources.odi.reader import Reader
from monitor.watcher.sources.odi.rows import attempt_from, instant, text, whole

# An instance may have 5,000 steps, and all rows of one statement are held at once.
_INSTANCES_AT_ONCE = 10


def read_plan_runs(
    reader: Reader,
    instances: Collection[int],
    now: float,
    known: Mapping[int, PlanRun] | None = None,
) -> dict[int, PlanRun]:
    """The latest run of each instance that the repository still holds, by instance number.

    `known` spares reading the trees of instances that have not been restarted since.
    """
    zone, found = reader.settings.timezone, {}
    ordered = sorted(instances)
    for start in range(0, len(ordered), _INSTANCES_AT_ONCE):
        chunk = ordered[start : start + _INSTANCES_AT_ONCE]
        # The runs come first, so that the log of a finished run is complete.
        runs: dict[int, list[Attempt]] = defaultdict(list)
        for row in sorted(reader.rows_for("runs_by_number", chunk), key=lambda row: row.run_no):
            runs[int(row.row_no)].append(attempt_from(RUN, row, zone, now))
        logs = _by_instance(reader.rows_for("plan_log", runs))
        failed = [n for n, rows in logs.items() if any(r.status == Status.ERROR for r in rows)]
        handlers = _by_instance(reader.rows_for("plan_handlers", failed))
        trees = {
            number: before.tree
            for number, its in runs.items()
            if (before := (known or {}).get(number))
            and (before.plan, before.run) == (its[-1].job_name, its[-1].run)
            and before.tree.steps
            and all(row.step_no in before.tree.steps for row in logs[number])
        }
        steps = _by_instance(reader.rows_for("plan_tree", runs.keys() - trees.keys()))
        for number, its in runs.items():
            tree = trees.get(number) or _tree(steps[number], logs[number])
            found[number] = _plan_run(its, tree, logs[number], handlers[number], zone, now)
    return found


def _by_instance(rows: Iterable[Row[Any]]) -> dict[int, list[Row[Any]]]:
    grouped = defaultdict(list)
    for row in rows:
        grouped[int(row.instance_no)].append(row)
    return grouped


def _tree(rows: Iterable[Row[Any]], logs: Iterable[Row[Any]]) -> PlanTree:
    steps = {step.number: step for step in map(_step, rows)}
    # Without a grant on SNP_LPI_STEP, the log alone says which steps ran sessions.
    for number in {int(log.step_no) for log in logs if log.row_no} - steps.keys():
        steps[number] = TreeStep(number, None, 0, f"step {number}", "")
    return _shared_tree(tuple(sorted(steps.values())))


@lru_cache(maxsize=256)
def _shared_tree(steps: tuple[TreeStep, ...]) -> PlanTree:
    """Most instances of a plan have the same steps, and so can share one tree."""
    return PlanTree(steps)


def _step(row: Row[Any]) -> TreeStep:
    number = int(row.step_no)
    return TreeStep(
        number=number,
        parent=whole(row.parent_no),
        order=whole(row.turn) or 0,
        name=text(row.step_name) or text(row.job_name) or f"step {number}",
        type=text(row.step_type) or "",
        enabled=whole(row.is_enabled) != 0,
        scenario=text(row.job_name),
        ignores_failure=text(row.on_failure) == "I",
        max_errors=whole(row.max_errors),
        restart_type=text(row.restart_type),
    )


def _plan_run(
    runs: list[Attempt],
    tree: PlanTree,
    log_rows: Iterable[Row[Any]],
    handler_rows: Iterable[Row[Any]],
    zone: tzinfo,
    now: float,
) -> PlanRun:
    logs: dict[int, dict[int, StepLog]] = defaultdict(dict)
    for row in log_rows:
        logs[int(row.run_no)][int(row.step_no)] = _log(row, zone, now)
    handlers: dict[int, dict[int, dict[int, StepLog]]] = defaultdict(dict)
    for row in handler_rows:
        handled = handlers[int(row.run_no)].setdefault(whole(row.handled_no) or 0, {})
        handled[whole(row.step_no) or 0] = _log(row, zone, now)
    latest: PlanRun | None = None
    for run in runs:
        latest = PlanRun(
            plan=run.job_name,
            context=run.context,
            entity=run.entity,
            instance=run.number,
            run=run.run,
            status=run.status,
            began_at=run.began_at,
            ended_at=run.ended_at,
            tree=tree,
            logs=logs[run.run],
            handlers=handlers[run.run],
            previous=latest,
        )
    assert latest is not None
    return latest


def _log(row: Row[Any], zone: tzinfo, now: float) -> StepLog:
    status = text(row.status)
    has_ended = status in FINISHED or status == Status.DONE_EARLIER
    return StepLog(
        status=status,
        began_at=instant(row.began, zone, now),
        ended_at=instant(row.ended, zone, now) if has_ended else None,
        session=whole(row.row_no),
        inserts=_count(row.inserts),
        updates=_count(row.updates),
        deletes=_count(row.deletes),
        errors=_count(row.rejects),
    )


def _count(value: Any) -> int | None:
    """Some drivers report -1 for "unknown"."""
    found = whole(value)
    return None if found is None or found < 0 else found
