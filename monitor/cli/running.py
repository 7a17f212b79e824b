"""run, restart and stop."""

from collections.abc import Callable
from dataclasses import asdict
from datetime import datetime
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from monitor.cli.common import DEFAULT_CONFIG, AsJson, ConfigFile, say, say_json, say_table
from monitor.cli.signals import on_signals

if TYPE_CHECKING:
    from monitor.runner.runner import OnStart, Runner, RunResult

commands = typer.Typer()

Id = Annotated[int, typer.Argument(metavar="ID", min=0, max=2**63 - 1, help="As `run` gave it.")]
Variables = Annotated[
    list[str] | None, typer.Option("--var", metavar="K=V", help="A variable's value; repeatable.")
]
Source = Annotated[
    str | None, typer.Option(metavar="CONNECTION", help="The data source, instead of the record's.")
]
_DUE_FORMATS = [
    "%Y-%m-%d",
    "%Y-%m-%d %H:%M",
    "%Y-%m-%d %H:%M:%S",
    "%Y-%m-%dT%H:%M",
    "%Y-%m-%dT%H:%M:%S",
]


class Doubt(StrEnum):
    committed = "committed"
    repeat = "repeat"


def open_runner(config: Path) -> "Runner":
    from monitor.common.settings.config import Config, load_config
    from monitor.runner.runner import Runner

    return Runner(load_config(config, Config))


def parse_variables(pairs: list[str] | None) -> dict[str, str]:
    if any("=" not in pair for pair in pairs or ()):
        raise typer.BadParameter("write NAME=VALUE.", param_hint="--var")
    return {name.strip(): value for name, _, value in (p.partition("=") for p in pairs or ())}


def follow(
    runner: "Runner", work: Callable[["OnStart"], "RunResult"], as_json: bool
) -> "RunResult":
    """Does the work with its progress on show, and with Ctrl-C as an immediate stop."""
    from monitor.cli.drawing import progress
    from monitor.runner.cancellation import Stop

    def stop(name: str) -> None:
        runner.cancel_scope.stop(Stop.because(f"by the signal {name}"))

    with on_signals(stop), progress(runner.journal, quiet=as_json) as on_start:
        return work(on_start)


def conclude(result: "RunResult", as_json: bool) -> None:
    from monitor.common.codes import Status, status_word

    if as_json:
        say_json({"id": result.id, "status": result.status})
    else:
        say(f"{result.id} ended: {status_word(result.status)}.")
    if result.status == Status.ERROR:
        say(result.message, err=True)
        say(f"See `loadwatch show {result.id}`, then `loadwatch restart {result.id}`.", err=True)
        raise typer.Exit(1)


@commands.command()
def run(
    name: Annotated[str, typer.Argument(metavar="NAME", help="A plan or scenario.")],
    var: Variables = None,
    context: Annotated[str | None, typer.Option(help="By default `runner.context`.")] = None,
    version: Annotated[
        str | None, typer.Option(help="A scenario's; by default the latest.")
    ] = None,
    due: Annotated[
        datetime | None,
        typer.Option(formats=_DUE_FORMATS, metavar="DATE [TIME]", help="Run as if due then."),
    ] = None,
    agent: Annotated[str | None, typer.Option(help="The logical agent, in a cluster.")] = None,
    process: Annotated[str | None, typer.Option(help="Run only if this process allows it.")] = None,
    entity: Annotated[str | None, typer.Option(help="The entity, or a node's entities.")] = None,
    source: Source = None,
    config: ConfigFile = DEFAULT_CONFIG,
    as_json: AsJson = False,
) -> None:
    """Run a plan or scenario to its end."""
    from monitor.cli.execution_plans import run_through
    from monitor.runner.process_runs import start_for
    from monitor.runner.runner import RunRequest

    start = RunRequest(parse_variables(var), context, agent, due)
    with open_runner(config) as runner:
        target = runner.catalog.runnable(name, version)
        start = start_for(runner, start, ENTITY=None if process else entity, SOURCE=source)
        if process is not None:
            run_through(runner, process, entity, target, start, as_json)
            return
        result = follow(runner, lambda on_start: runner.run(target, start, on_start), as_json)
    conclude(result, as_json)


@commands.command()
def restart(
    number: Id,
    preview: Annotated[
        bool, typer.Option("--preview", "--dry-run", help="Only say what would be repeated.")
    ] = False,
    complete: Annotated[
        list[str] | None,
        typer.Option(metavar="STEP", help="Mark a plan step complete, by name or number."),
    ] = None,
    in_doubt: Annotated[
        Doubt | None, typer.Option(help="Your word on a step that was killed during its commit.")
    ] = None,
    new_sessions: Annotated[
        bool, typer.Option("--new-sessions", help="Run failed scenarios from the top.")
    ] = False,
    var: Annotated[
        list[str] | None, typer.Option(metavar="K=V", help="Give a secret variable again.")
    ] = None,
    config: ConfigFile = DEFAULT_CONFIG,
    as_json: AsJson = False,
) -> None:
    """Restart a plan instance or session that ended in error."""
    from monitor.runner.runner import RestartOptions

    choices = RestartOptions(complete or (), in_doubt, new_sessions, parse_variables(var))
    with open_runner(config) as runner:
        if not preview:
            result = follow(
                runner, lambda on_start: runner.restart(number, choices, on_start), as_json
            )
            conclude(result, as_json)
            return
        actions = runner.preview(number, choices)
    if as_json:
        say_json([asdict(action) for action in actions])
        return
    rows = ((a.step, a.name, a.action, a.detail + ", IN DOUBT" * a.in_doubt) for a in actions)
    say_table(["Step", "Name", "Action", "Detail"], rows)


@commands.command()
def stop(
    number: Id,
    now: Annotated[
        bool, typer.Option("--now", help="Cancel the tasks in hand, rather than wait for them.")
    ] = False,
    config: ConfigFile = DEFAULT_CONFIG,
    as_json: AsJson = False,
) -> None:
    """Stop a plan instance or session. It ends in error, and can be restarted."""
    from monitor.common.codes import FINISHED

    with open_runner(config) as runner:
        status = runner.stop(number, immediate=now)
    if as_json:
        say_json({"id": number, "status": status})
    else:
        say(f"{number} has ended." if status in FINISHED else f"{number} has been told to stop.")
