"""agent."""

import threading
from contextlib import ExitStack
from typing import Annotated

import typer

from monitor.cli.common import DEFAULT_CONFIG, ConfigFile
from monitor.cli.following import open_runner
from monitor.cli.signals import on_signals

commands = typer.Typer()


@commands.command()
def agent(
    watch: Annotated[
        bool, typer.Option("--watch", help="Also run the watcher, in the same process.")
    ] = False,
    logical: Annotated[
        list[str] | None,
        typer.Option("--agent", help="In a cluster, take only this logical agent's sessions."),
    ] = None,
    config: ConfigFile = DEFAULT_CONFIG,
) -> None:
    """Run scheduled plans and, in a cluster, queued sessions."""
    from monitor.common.logs import start_logging
    from monitor.runner.agent import Agent
    from monitor.runner.cancellation import Stop

    start_logging()
    leaving = threading.Event()
    with open_runner(config) as runner, ExitStack() as stack:

        def leave(name: str) -> None:
            if name == "SIGHUP":
                return  # It asks for a reload, and edits are noticed without it.
            if leaving.is_set():
                runner.cancel_scope.stop(Stop.because(f"by a second signal, {name}"))
            leaving.set()

        stack.enter_context(on_signals(leave))
        serving = Agent(runner, logical or ())
        if watch:
            from monitor.cli.watch import watching

            stack.enter_context(watching(config)).other_troubles = serving.troubles.copy
        serving.serve(leaving)
