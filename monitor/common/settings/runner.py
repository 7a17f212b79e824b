"""The `runner` section."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from monitor.common.clock import DAY
from monitor.common.errors import suggest
from monitor.common.settings.databases import Database
from monitor.common.settings.values import Duration, LocalPath, Model, Texts, name_in

REPOSITORY = "repository"
"""The built-in, read-only connection to the runner's own repository."""


class RunnerSettings(Model):
    """The runner's settings. They are needed only to run plans."""

    repository: Annotated[str, name_in("repositories", "repository")] = Field(
        description="A key of `repositories`. Its tables are created on first use."
    )
    definitions: LocalPath = Field(description="Every YAML file below this folder is read.")
    connections: dict[str, Database] = Field({}, description="The databases that steps use.")
    context: str = Field(
        "GLOBAL", min_length=1, description="The context of a run that names none."
    )
    contexts: dict[str, dict[str, Database]] = Field(
        {},
        description="For each context, the connections that differ in it. If you list any "
        "context, all others are refused.",
    )
    max_sessions: int = Field(
        8,
        ge=1,
        le=1000,
        description="How many sessions run at once: in each run, or in a cluster on each agent.",
    )
    keep: Duration = Field(
        90 * DAY,
        ge=1,
        description="How long the journal keeps a run, unless its plan has its own `keep`.",
    )
    session_folders: dict[str, Texts] = Field(
        {}, description="For `sessions --folder`: each folder, with the keywords that it gathers."
    )
    cluster: bool = Field(
        False,
        description="Queue sessions for the agents, rather than run them in the process that "
        "started the plan. Needs the `cluster` extra and a repository on PostgreSQL.",
    )

    @model_validator(mode="after")
    def _contexts_override_known_connections(self) -> Self:
        if REPOSITORY in self.connections:
            raise ValueError(f"the connection '{REPOSITORY}' is built in. Choose another name.")
        for context, overrides in self.contexts.items():
            for name in overrides.keys() - self.connections.keys():
                hint = suggest(name, self.connections)
                raise ValueError(f"context {context} names an unknown connection '{name}'. {hint}")
        return self

    def context_problem(self, context: str) -> str | None:
        """A mistyped context must not fall back to the default connections."""
        known = [self.context, *self.contexts]
        if self.contexts and context not in known:
            return f"unknown context '{context}'. {suggest(context, known)}"
        return None
