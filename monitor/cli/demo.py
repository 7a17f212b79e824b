"""`loadwatch demo`."""

import threading
from pathlib import Path
from typing import Annotated

import typer

from monitor.cli.common import IgnoredConfig, say
from monitor.cli.signals import on_signals

commands = typer.Typer()


@commands.command()
def demo(
    serve: Annotated[
        bool, typer.Option("--serve", help="Keep loads running, and serve the console.")
    ] = False,
    port: Annotated[
        int | None,
        typer.Option(
            min=1, max=65535, help="The console's port, with --serve. By default a free one."
        ),
    ] = None,
    folder: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="The folder to work in. By default a temporary one."),
    ] = None,
    _config: IgnoredConfig = None,
) -> None:
    """Run sample plans, watch them and show the mail, with nothing to set up."""
    from monitor.demo.show import Demo

    if not serve:
        Demo(folder, say).one_night()
        return
    leaving = threading.Event()
    with on_signals(lambda _name: leaving.set()):
        Demo(folder, say).serve(port, leaving)
