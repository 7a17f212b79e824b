"""The `runner` section."""

from typing import Annotated

from pydantic import Field

from monitor.settings.databases import Database
from monitor.settings.values import LocalPath, Model, name_in


class Runner(Model):
    """Only where plans are run."""

    repository: Annotated[str, name_in("repositories", "repository")] = Field(
        description="A key of `repositories`. Its tables are created on first use."
    )
    definitions: LocalPath = Field(description="Every YAML file below this folder is read.")
    connections: dict[str, Database] = Field({}, description="The databases that steps use.")
