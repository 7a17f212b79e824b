"""The values that a step can see."""

from collections import ChainMap
from collections.abc import Iterator, Mapping
from typing import Any

from monitor.runner import sqltext
from monitor.runner.cancellation import CancelScope
from monitor.runner.connections import SOURCE, SessionConnections, execute
from monitor.runner.definitions.catalog import Catalog
from monitor.runner.steps.base import StepFailed
from monitor.runner.variables import FACTS, Value


class _Defaults(Mapping[str, Value]):
    """Each variable's initial value, read when it is asked for."""

    def __init__(self, catalog: Catalog) -> None:
        self._variables = catalog.variables

    def __getitem__(self, name: str) -> Value:
        return self._variables[name].initial()

    def __iter__(self) -> Iterator[str]:
        return iter(self._variables)

    def __len__(self) -> int:
        return len(self._variables)


class VariableScope:
    """Variables by precedence: set by a step, given at the start, or the default. And the facts."""

    def __init__(self, catalog: Catalog, given: Mapping[str, Value], **facts: Any) -> None:
        self._catalog, self._given = catalog, given
        self.changed: dict[str, Value] = {}
        self.variables = ChainMap[str, Value](self.changed, given, _Defaults(catalog))  # type: ignore[arg-type]
        self.facts = facts

    @property
    def values(self) -> Mapping[str, Any]:
        return ChainMap[str, Any](self.facts, self.variables)

    def bind(self, name: str) -> Any:
        owner, _, attribute = name.partition(".")
        if owner in FACTS:
            return getattr(self.facts.get(owner), attribute, None)
        if self.is_unset(self._catalog.variable(name).name):
            raise StepFailed(
                f"The variable {name} has no value, as nothing has set it. Give it with --var "
                f"{name}=..., a `default`, `refresh` or `with`. If null is meant, declare it with "
                "`default: null`."
            )
        return self.variables[name]

    def is_unset(self, name: str) -> bool:
        """Whether it is a variable that is null only because nothing has given it a value."""
        variable = self._catalog.variables.get(name)
        is_assigned = name in self.changed or name in self._given
        return variable is not None and not is_assigned and not variable.has_initial

    def connection_name(self, name: str) -> str:
        return str(self.variables["SOURCE"] or name) if name == SOURCE else name

    def refreshed(
        self, name: str, connections: SessionConnections, cancel_scope: CancelScope
    ) -> Value:
        """Runs a variable's query."""
        variable = self._catalog.variable(name)
        if not (variable.refresh and variable.connection):
            raise StepFailed(f"The variable {name} has no `refresh` query.")
        connection = connections.use(
            self.connection_name(variable.connection), "read", cancel_scope
        )
        query = sqltext.parse_one(variable.refresh, connection.dialect.name)
        if (row := execute(connection, query, self.bind).first()) is None:
            raise StepFailed(f"The query of {name} gave no row, so there is no value to set.")
        return variable.convert(row[0])
