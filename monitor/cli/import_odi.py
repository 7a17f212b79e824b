"""`import-odi`."""

from dataclasses import asdict
from pathlib import Path
from textwrap import indent
from typing import Annotated

import typer

from monitor.cli.common import AsJson, IgnoredConfig, say, say_json

commands = typer.Typer()


@commands.command("import-odi")
def import_odi(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Load plan exports.")],
    output: Annotated[
        Path, typer.Option("-o", "--output", metavar="DIR", help="The folder of definitions.")
    ],
    stubs: Annotated[
        bool, typer.Option("--stubs", help="Also write each missing scenario, as one that fails.")
    ] = False,
    _config: IgnoredConfig = None,
    as_json: AsJson = False,
) -> None:
    """Turn ODI load plan exports into definitions."""
    from monitor.runner.odi_import.importer import import_exports

    report = import_exports(files, output, stubs=stubs)
    if as_json:
        say_json(asdict(report))
        return
    for plan in report.plans:
        say(f"Wrote {plan['name']} to {plan['file']}.")
    for plan in report.plans:
        _say_list(f"Not carried over from {plan['name']}", plan["not_carried_over"])
    scenarios = [f"{one['name']} {one['version'] or '(latest)'}" for one in report.scenarios]
    where = f", with stubs in {report.stubs}" if report.stubs else ""
    _say_list(f"Scenarios still to be written{where}", scenarios)
    _say_list("Connections needed under runner.connections", report.connections)
    _say_list("Contexts used, whose connections go under runner.contexts", report.contexts)


def _say_list(heading: str, items: list[str]) -> None:
    if items:
        say(f"\n{heading}:")
        for item in items:
            say(f"  - {indent(item, '      ').lstrip()}")
