"""list and schema."""

import json
from enum import StrEnum
from typing import Annotated

import typer

from monitor.cli.common import (
    DEFAULT_CONFIG,
    AsJson,
    ConfigFile,
    IgnoredConfig,
    say,
    say_json,
    say_table,
)

commands = typer.Typer()


class Subject(StrEnum):
    """What `schema` describes."""

    definitions = "definitions"
    config = "config"


@commands.command("list")
def list_definitions(
    folder: Annotated[str, typer.Argument(help="Only this folder, and those below it.")] = "",
    config: ConfigFile = DEFAULT_CONFIG,
    as_json: AsJson = False,
) -> None:
    """List plans and scenarios by folder."""
    from monitor.common.settings.config import Config, load_config
    from monitor.runner.definitions.loader import read_catalog

    rows = read_catalog(load_config(config, Config)).listing(folder)
    if as_json:
        say_json(rows)
    else:
        headings = ["Folder", "Name", "Kind", "Version", "Schedule", "Description"]
        say_table(headings, ([row[heading.lower()] for heading in headings] for row in rows))


@commands.command()
def schema(
    subject: Annotated[Subject, typer.Argument(help="Which kind of file.")] = Subject.definitions,
    _config: IgnoredConfig = None,
) -> None:
    """Print a JSON Schema, with which an editor completes and checks the YAML."""
    from monitor.common.settings.schema import json_schema
    from monitor.runner.definitions.root import Definitions
    from monitor.watcher.config import WatcherConfig

    model = WatcherConfig if subject == Subject.config else Definitions
    say(json.dumps(json_schema(model), indent=2))
