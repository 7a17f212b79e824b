"""deploy and run-process, and what `run --process` does."""

from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, Any

import typer

from monitor.cli.common import DEFAULT_CONFIG, AsJson, ConfigFile, say, say_json, say_table
from monitor.cli.running import Source, Variables, conclude, follow, open_runner, parse_variables

if TYPE_CHECKING:
    from monitor.runner.definitions.plans import Plan
    from monitor.runner.definitions.scenarios import Scenario
    from monitor.runner.execution_plans.resolution import Decision
    from monitor.runner.process_runs import Assignment
    from monitor.runner.runner import Runner, RunRequest, RunResult

commands = typer.Typer()

Process = Annotated[str, typer.Argument(metavar="PROCESS", help="A name under `processes`.")]


class Work(StrEnum):
    jobs = "jobs"
    routines = "routines"


@commands.command()
def deploy(
    process: Process,
    entity: Annotated[str | None, typer.Option(help="Only this entity, or a node's.")] = None,
    why: Annotated[
        str | None, typer.Option(metavar="NAME", help="Say which records decide a job or routine.")
    ] = None,
    config: ConfigFile = DEFAULT_CONFIG,
    as_json: AsJson = False,
) -> None:
    """Resolve an execution plan: what each entity may run."""
    from monitor.common.settings.config import Config, load_config
    from monitor.runner.definitions.loader import read_catalog, runner_settings
    from monitor.runner.definitions.processes import Processes

    settings = load_config(config, Config)
    processes = Processes(read_catalog(settings), runner_settings(settings).connections)
    plan = processes.execution_plan(process)
    entities = plan.entities_below(entity)
    if why:
        _explain([plan.decide(one, plan.kind_of(why), why) for one in entities], as_json)
        return
    table = plan.resolve(entities)
    if as_json:
        say_json(table)
        return
    for kind, names in plan.work.items():
        # Not through say_table, which would take seconds over the millions of cells of a group.
        width = max(map(len, [kind, *entities]))
        cells = [(name, "x".ljust(len(name)), ".".ljust(len(name))) for name in names]
        lines = ["  ".join([kind.upper().ljust(width), *names])]
        for one, allowed in zip(entities, (set(row[kind]) for row in table.values()), strict=True):
            marks = [yes if name in allowed else no for name, yes, no in cells]
            lines.append("  ".join([one.ljust(width), *marks]).rstrip())
        if names:
            typer.echo("\n".join(lines) + "\n")
    say("x may run. `--why NAME` says which record decided.")


def _explain(decisions: "list[Decision]", as_json: bool) -> None:
    if as_json:
        say_json({decision.entity: _explanation(decision) for decision in decisions})
        return
    for decision in decisions:
        say(decision)
        for match in decision.matches:
            source = match.record.source and f"from {match.record.source}"
            say(
                "  "
                + "; ".join(filter(None, [str(match.record), source, match.record.description]))
            )


def _explanation(decision: "Decision") -> dict[str, Any]:
    records = [
        {**match.record.model_dump(exclude_defaults=True), "place": match.place}
        for match in decision.matches
    ]
    return {
        "allowed": decision.allowed,
        "decided_by": records[-1]["sorting"] if records else None,
        "source": decision.source,
        "records": records,
    }


@commands.command("run-process")
def run_process(
    process: Process,
    entity: Annotated[str, typer.Option(help="An entity, or a node for all below it.")],
    only: Annotated[Work | None, typer.Option(help="By default routines, then jobs.")] = None,
    source: Source = None,
    var: Variables = None,
    context: Annotated[str | None, typer.Option(help="By default `runner.context`.")] = None,
    config: ConfigFile = DEFAULT_CONFIG,
    as_json: AsJson = False,
) -> None:
    """Run everything that a process allows an entity or a node."""
    from monitor.runner.execution_plans.resolution import KINDS
    from monitor.runner.process_runs import assign_all, execution_plan, start_for
    from monitor.runner.runner import RunRequest

    kinds = [kind for kind in reversed(KINDS) if only in (None, kind)]
    with open_runner(config) as runner:
        start = start_for(runner, RunRequest(parse_variables(var), context), SOURCE=source)
        assignments = assign_all(runner, execution_plan(runner, process), entity, kinds)
        _report(_run_all(runner, assignments, start, as_json), as_json)


def run_through(
    runner: "Runner",
    process: str,
    entity: str | None,
    runnable: "Plan | Scenario",
    start: "RunRequest",
    as_json: bool,
) -> None:
    from monitor.runner.process_runs import assign_one, execution_plan

    if entity is None:
        raise typer.BadParameter("a process runs for an entity or a node.", param_hint="--entity")
    plan = execution_plan(runner, process)
    assignments, refusals = assign_one(plan, entity, runnable)
    for refusal in refusals:
        say(refusal, err=True)
    outcomes = _run_all(runner, assignments, start, as_json)
    if entity in plan.entities.leaves and (result := outcomes[0][1]):
        conclude(result, as_json)
        return
    _report(outcomes, as_json)


def _run_all(
    runner: "Runner", assignments: "list[Assignment]", start: "RunRequest", as_json: bool
) -> "list[tuple[Assignment, RunResult | None]]":
    from monitor.runner.process_runs import run_assignments

    def run(runnable: "Plan | Scenario", start: "RunRequest") -> "RunResult":
        return follow(runner, lambda on_start: runner.run(runnable, start, on_start), as_json)

    return list(run_assignments(runner, assignments, start, run))


def _report(outcomes: "list[tuple[Assignment, RunResult | None]]", as_json: bool) -> None:
    from monitor.common.codes import Status, status_word

    runs = [
        {
            "entity": one.decision.entity,
            "name": one.decision.name,
            "id": result.id if result else None,
            "status": result.status if result else None,
        }
        for one, result in outcomes
    ]
    failed = any(run["status"] in (None, Status.ERROR) for run in runs)
    if as_json:
        say_json({"status": Status.ERROR if failed else Status.DONE, "runs": runs})
    else:
        words = (status_word(result.status) if result else "not run" for _, result in outcomes)
        rows = ((r["entity"], r["name"], r["id"], w) for r, w in zip(runs, words, strict=True))
        say_table(("Entity", "Name", "Id", "Status"), rows)
    for one, result in outcomes:
        if result and result.status == Status.ERROR:
            say(f"\n{one.decision.entity}: {result.message}", err=True)
    if failed:
        raise typer.Exit(1)
