"""Where a failed session takes up again, and when it must not."""

from dataclasses import replace
from typing import Any

from monitor.common.errors import UsageError
from monitor.runner.connections import dialect_lookup
from monitor.runner.definitions.blueprints import Blueprint, blueprint_of
from monitor.runner.definitions.scenarios import Scenario
from monitor.runner.engine.runtime import Runtime
from monitor.runner.journal.records import Committed, Order, Progress, RunFacts
from monitor.runner.journal.sessions import Opened, finished_steps, opened_from


def prepare(runtime: Runtime, order: Order) -> Blueprint:
    scenario = runtime.catalog.scenario(order.scenario, order.version)
    source = order.variables.values.get("SOURCE")
    try:
        return blueprint_of(scenario, dialect_lookup(runtime.config, order.context, source))
    except ValueError as error:
        raise UsageError(f"{error}.") from None


def next_position(scenario: Scenario, progress: Progress) -> int | None:
    """Follows the scenario as it is now, so a step put in before the failed one gets its turn."""
    if progress.after is None:
        return 0
    name, outcome = progress.after
    return scenario.after(scenario.positions[name], outcome)


def resumed(runtime: Runtime, row: Any, restart: str, run: RunFacts | None = None) -> Opened:
    """A failed session, set back to its failed step or task. Refuses if what it did has changed."""
    opened = opened_from(row)
    progress, blueprint = opened.progress, prepare(runtime, opened.order)
    if restart == "failed_step":
        progress.counts += progress.committed.counts
        progress.committed, progress.child = Committed(), None
    progress.committing = None
    if change := _change(runtime, opened, blueprint):
        raise UsageError(
            f"Session {row.sess_name} ({row.sess_no}) cannot be resumed: {change} since it ran. "
            "Undo that change, or start the scenario from the top; for a plan, restart with "
            "--new-sessions."
        )
    return replace(opened, order=replace(opened.order, run=run or opened.order.run))


def _change(runtime: Runtime, opened: Opened, blueprint: Blueprint) -> str | None:
    scenario, progress = blueprint.scenario, opened.progress
    if progress.after:
        name, outcome = progress.after
        known = scenario.positions.get(name)
        if known is None or outcome not in scenario.steps[known].paths():
            return f"step {name}, which it has done, has been replaced or removed"
    position = next_position(scenario, progress)
    for name, done in finished_steps(runtime.journal, opened).items():
        if name == progress.step:  # In a loop, the failed step may have succeeded before.
            continue
        if scenario.positions.get(name) != done.position:
            return f"step {name}, which it has done, has been moved or removed"
        if blueprint.steps[done.position].digest != done.digest:
            return f"step {name}, which it has done, has been changed"
    if count := progress.committed.tasks:
        step = None if position is None else blueprint.steps[position]
        if step is None or step.digest_of_first(count) != progress.committed.digest:
            return f"what it has committed of step {progress.step} has been changed"
    return None
