"""A warehouse job: the plan that loads some dimensions, and then some facts."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from pathlib import Path
from typing import Any

from monitor.common.errors import UsageError, suggest
from monitor.runner.definitions.catalog import Catalog
from monitor.runner.definitions.warehouse_objects import listings
from monitor.runner.definitions.writing import file_name, refuse_invalid, write_new
from monitor.runner.warehouse import watermarks
from monitor.runner.warehouse.definitions import (
    FAILURE_ACTIONS,
    JOB_PROCESS_TYPE,
    PROCESS_TYPES,
    Dimension,
    Fact,
)


@dataclass(frozen=True)
class Choice:
    """An object, and how a job loads it."""

    loaded: Dimension | Fact
    process: str
    on_failure: str | None
    """None for a fact."""
    refresh: tuple[str, ...] = ()
    """The variables of its query that come from queries of their own, such as a watermark."""

    @property
    def name(self) -> str:
        return self.loaded.name

    @property
    def process_types(self) -> Sequence[str]:
        return PROCESS_TYPES if self.loaded.key or self.loaded.procedure else ["full"]


@dataclass(frozen=True)
class WarehouseJob:
    """The dimensions and facts that one job loads, and how it loads each."""

    name: str
    scope: tuple[str, ...]
    choices: Sequence[Choice]
    """Dimensions first."""

    def only(self, names: Iterable[str]) -> "WarehouseJob":
        wanted = {self._choice(name).name for name in names}
        return replace(self, choices=[one for one in self.choices if one.name in wanted])

    def with_process(self, name: str | None, process: str) -> "WarehouseJob":
        """Sets the process type of one object, or of all."""
        chosen = [self._choice(name)] if name else self.choices
        if process not in PROCESS_TYPES:
            raise UsageError(f"Unknown process type '{process}'. {suggest(process, PROCESS_TYPES)}")
        for choice in chosen:
            if process not in choice.process_types:
                raise UsageError(f"{choice.name} has no `key`, so its load can only be full.")
        return self._with(replace(choice, process=process) for choice in chosen)

    def with_on_failure(self, name: str | None, action: str) -> "WarehouseJob":
        """Sets the action on failure of one dimension, or of all."""
        if action not in FAILURE_ACTIONS:
            raise UsageError(f"Unknown action '{action}'. {suggest(action, FAILURE_ACTIONS)}")
        if name and not self._choice(name).on_failure:
            raise UsageError(f"{name} is a fact. Only a dimension has an action on failure.")
        chosen = [self._choice(name)] if name else self.choices
        return self._with(replace(one, on_failure=action) for one in chosen if one.on_failure)

    def plan(self) -> dict[str, Any]:
        stages = {
            "Dimensions": [_step(choice) for choice in self.choices if choice.on_failure],
            "Facts": [_step(choice) for choice in self.choices if not choice.on_failure],
        }
        serial = [{"name": name, "parallel": steps} for name, steps in stages.items() if steps]
        return {
            "name": self.name,
            "description": f"Loads {self.scope[-1]}.",
            "folder": "/".join(self.scope),
            "root": {"serial": serial},
        }

    def _choice(self, name: str) -> Choice:
        known = {choice.name: choice for choice in self.choices}
        if name not in known:
            raise UsageError(f"The job has no dimension or fact '{name}'. {suggest(name, known)}")
        return known[name]

    def _with(self, changes: Iterable[Choice]) -> "WarehouseJob":
        changed = {choice.name: choice for choice in changes}
        return replace(self, choices=[changed.get(one.name, one) for one in self.choices])


def _step(choice: Choice) -> dict[str, Any]:
    step: dict[str, Any] = {"run": choice.name}
    if choice.refresh:
        step["refresh"] = list(choice.refresh)
    if choice.process != choice.loaded.process:
        step["variables"] = {JOB_PROCESS_TYPE: choice.process}
    if choice.on_failure == "continue":
        step["exception_behavior"] = "ignore"
    return step


def suggest_job(catalog: Catalog, scope: str) -> WarehouseJob:
    """Everything in a mart, group or model, each object as it is defined."""
    scopes: dict[tuple[str, ...], dict[Dimension | Fact, None]] = {}
    for listing in listings(catalog):
        for depth in (1, 2, 3):
            scopes.setdefault(listing.path[:depth], {})[listing.loaded] = None
    paths = [path for path in scopes if "/".join(path) == scope]
    paths = paths or [path for path in scopes if path[-1] == scope]
    if not paths:
        hint = suggest(scope, (path[-1] for path in scopes))
        raise UsageError(f"No mart, model group or model '{scope}' has anything to load. {hint}")
    if any(scopes[one] != scopes[other] for one, other in combinations(paths, 2)):
        raise UsageError(f"'{scope}' is ambiguous. Write {' or '.join(map('/'.join, paths))}.")
    choices = [
        Choice(
            one,
            one.process,
            one.on_failure if isinstance(one, Dimension) else None,
            _refreshed(one, catalog),
        )
        for one in sorted(scopes[paths[0]], key=lambda one: isinstance(one, Fact))
    ]
    return WarehouseJob(f"{paths[0][-1]}_LOAD", paths[0], choices)


def _refreshed(loaded: Dimension | Fact, catalog: Catalog) -> tuple[str, ...]:
    names = watermarks.binds_of(loaded.source.query) if loaded.source else []
    if isinstance(loaded, Fact) and loaded.slice:
        names += loaded.slice.values()
    variables = watermarks.with_dependencies(names, catalog.variable)
    return tuple(variable.name for variable in variables if variable.refresh)


def refuse_name(name: str, catalog: Catalog, folder: Path) -> None:
    """Raises unless a new job can have this name."""
    refuse_invalid({"plans": [{"name": name, "root": {"serial": []}}]})
    if name in catalog.plans or name in catalog.scenarios:
        taken = catalog.problem(catalog.runnable(name), (), "").file
        raise UsageError(f"'{name}' is already defined in {taken}. Choose another name.")
    if (path := folder / file_name(name)).exists():
        raise UsageError(f"{path} exists. Choose another name.")


def write_job(job: WarehouseJob, catalog: Catalog, folder: Path) -> Path:
    refuse_name(job.name, catalog, folder)
    path = folder / file_name(job.name)
    comment = [
        "Written by `loadwatch create-job`, and yours to edit.",
        "A dimension that fails stops the facts, unless it has `exception_behavior: ignore`.",
    ]
    write_new(path, comment, {"plans": [job.plan()]})
    return path
