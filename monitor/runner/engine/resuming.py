"""Where a failed session takes up again, and when it must not."""

from dataclasses import replace
from typing import Any

from monitor.common.errors import UsageError
from monitor.runner.connections import dialect_lookup
from monitor.runner.definitions.blueprints import Blueprint, blueprint_of
from monitor.runner.definitions.scenarios import Scenario
from monitor.runner.engine.runtime import Runtime
from monitor.runner.journal.records import CommittedTasks, Progress, RunFacts, SessionRequest
from monitor.runner.journal.sessions import SessionHandle, finished_steps, handle_from


def prepare(runtime: Runtime, request: SessionRequest) -> Blueprint:
    scenario = runtime.catalog.scenario(request.scenario, request.version)
    source = request.variables.values.get("SOURCE")
    try:
        return blueprint_of(scenario, dialect_lookup(runtime.config, request.context, source))
    except ValueError as error:
        raise UsageError(f"{error}.") from None


def next_position(scenario: Scenario, progress: Progress) -> int | None:
    """Follows the scenario as it is now, so a step put in before the failed one gets its turn."""
    if progress.after is None:
        return 0
    name, outcome = progress.after
    return scenario.after(scenario.positions[name], outcome)


def resumed(runtime: Runtime, row: Any, restart: str, run: RunFacts | None = None) -> SessionHandle:
    """A failed session, set back to its failed step or task. Refuses if what it did has changed."""
    handle = handle_from(row)
    progress, blueprint = handle.progress, prepare(runtime, handle.request)
    if restart == "failed_step":
        progress.counts += progress.committed.counts
        progress.committed, progress.child = CommittedTasks(), None
    progress.committing = None
    if change := _change(runtime, handle, blueprint):
        raise UsageError(
            f"Session {row.sess_name} ({row.sess_no}) cannot be resumed: {change} since it ran. "
            "Undo that change, or start the scenario from the top; for a plan, restart with "
            "--new-sessions."
        )
    return replace(handle, request=replace(handle.request, run=run or handle.request.run))


def _change(runtime: Runtime, handle: SessionHandle, blueprint: Blueprint) -> str | None:
    scenario, progress = blueprint.scenario, handle.progress
    if progress.after:
        name, outcome = progress.after
        known = scenario.positions.get(name)
        if known is None or outcome not in scenario.steps[known].paths():
            return f"step {name}, which it has done, has been replaced or removed"
    position = next_position(scenario, progress)
    for name, done in finished_steps(runtime.journal, handle).items():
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
