"""Runs work through a process, which is where its restrictions bind."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from monitor.common.codes import Status
from monitor.common.errors import InvalidFiles, UsageError, require_known
from monitor.runner.definitions.checks import Checker
from monitor.runner.definitions.plans import Plan
from monitor.runner.definitions.processes import Processes
from monitor.runner.definitions.scenarios import Scenario
from monitor.runner.execution_plans.resolution import Decision, ExecutionPlan, Kind
from monitor.runner.runner import Runner, RunRequest, RunResult

_REFUSALS_SHOWN = 10


@dataclass(frozen=True)
class Assignment:
    """One job or routine that one entity may run."""

    decision: Decision
    runnable: Plan | Scenario


def execution_plan(runner: Runner, process: str) -> ExecutionPlan:
    return Processes(runner.catalog, runner.settings.connections).execution_plan(process)


def assign_one(
    plan: ExecutionPlan, node: str, runnable: Plan | Scenario
) -> tuple[list[Assignment], list[Decision]]:
    """The runs for the entities that are allowed it, and the refusals of the others."""
    kind: Kind = "jobs" if isinstance(runnable, Plan) else "routines"
    decisions = [plan.decide(entity, kind, runnable.name) for entity in plan.entities_below(node)]
    allowed = [Assignment(decision, runnable) for decision in decisions if decision.allowed]
    if not allowed:
        refusals = "\n".join(map(str, decisions[:_REFUSALS_SHOWN]))
        raise UsageError(refusals or f"There is no entity below {node}.")
    return allowed, [decision for decision in decisions if not decision.allowed]


def assign_all(
    runner: Runner, plan: ExecutionPlan, node: str, kinds: Sequence[Kind]
) -> list[Assignment]:
    """All that the process allows, entity by entity, in the order written."""
    catalog = runner.catalog
    assignments = [
        Assignment(
            plan.decide(entity, kind, name),
            catalog.plans[name] if kind == "jobs" else catalog.scenario(name),
        )
        for entity, allowed in plan.resolve(plan.entities_below(node)).items()
        for kind in kinds
        for name in allowed[kind]
    ]
    if not assignments:
        raise UsageError(f"{plan.name} allows nothing for {node}. See `loadwatch deploy`.")
    return assignments


def start_for(runner: Runner, start: RunRequest, **given: str | None) -> RunRequest:
    """`start` with PROCESS, ENTITY or SOURCE. A `--var` must not say otherwise."""
    variables = dict(start.variables)
    for name, value in given.items():
        if value is not None and variables.setdefault(name, value) != value:
            raise UsageError(f"--var {name} contradicts --{name.lower()}. Leave it out.")
    if source := given.get("SOURCE"):
        require_known("connection", source, runner.settings.connections)
    return replace(start, variables=variables)


def run_assignments(
    runner: Runner,
    assignments: Sequence[Assignment],
    start: RunRequest,
    run: Callable[[Plan | Scenario, RunRequest], RunResult],
) -> Iterator[tuple[Assignment, RunResult | None]]:
    """One after another. A failure skips the rest of that entity's, whose result is then None."""
    runnables = {id(one.runnable): one.runnable for one in assignments}
    if problems := Checker(runner.catalog, runner.config).check(runnables.values()):
        raise InvalidFiles(problems)
    starts = [_start(runner, start, one.decision) for one in assignments]
    failed: set[str] = set()
    for assignment, own_start in zip(assignments, starts, strict=True):
        result = None
        if assignment.decision.entity not in failed and not runner.cancel_scope.stopped:
            result = run(assignment.runnable, own_start)
            if result.status == Status.ERROR:
                failed.add(assignment.decision.entity)
        yield assignment, result


def _start(runner: Runner, start: RunRequest, decision: Decision) -> RunRequest:
    source = start.variables.get("SOURCE") or decision.source
    return start_for(runner, start, PROCESS=decision.process, ENTITY=decision.entity, SOURCE=source)
