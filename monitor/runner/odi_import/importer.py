"""Imports exports into a folder of definitions: all of them, or none."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from monitor.common.errors import InvalidFiles, Problem
from monitor.runner.definitions.catalog import Catalog
from monitor.runner.definitions.loader import read_files, yaml_below
from monitor.runner.definitions.writing import file_name, write_new
from monitor.runner.odi_import.export import read_export
from monitor.runner.odi_import.plans import Converted, convert_plan, stub
from monitor.runner.odi_import.variables import VariableNames


@dataclass
class ImportReport:
    """What an import wrote, and what the user still has to do."""

    plans: list[dict[str, Any]] = field(default_factory=list)
    """Each with its `name`, its `file` and what was `not_carried_over`."""
    scenarios: list[dict[str, str | None]] = field(default_factory=list)
    """Still to be written, each with its `name` and `version` (None for the latest)."""
    stubs: Path | None = None
    connections: list[str] = field(default_factory=list)
    contexts: list[str] = field(default_factory=list)


def import_exports(files: Sequence[Path], folder: Path, *, stubs: bool) -> ImportReport:
    """Writes one file for each plan, and overwrites nothing."""
    existing, _ = read_files(yaml_below(folder, set()) if folder.is_dir() else [])
    converted = _convert(files, existing)
    report = ImportReport()
    variables = {name: dict(variable) for name, variable in existing.variables.items()}
    for one in converted:
        new = [keys for name, keys in one.variables.items() if name not in variables]
        for name, keys in one.variables.items():
            kept = variables.setdefault(name, keys)
            if any(kept.get(key) != value for key, value in keys.items()):
                one.losses.append(
                    f"The variable {name} is already defined, differently, and stays."
                )
        path = _free_path(folder, one.plan["name"])
        comment = [f"Imported from the ODI export {one.row.file.name}."]
        if one.losses:
            comment += ["", "Not carried over:", *(f"- {loss}" for loss in one.losses)]
        write_new(path, comment, {**({"variables": new} if new else {}), "plans": [one.plan]})
        report.plans.append(
            {"name": one.plan["name"], "file": path, "not_carried_over": one.losses}
        )

    missing = _missing((scenario for one in converted for scenario in one.scenarios), existing)
    report.scenarios = [{"name": name, "version": version} for name, version in missing]
    if stubs and missing:
        report.stubs = _free_path(folder, "stubs")
        comment = ["Each of these fails until you give it its real steps."]
        write_new(report.stubs, comment, {"scenarios": [stub(*wanted) for wanted in missing]})
    report.connections = sorted(
        {v["connection"] for one in converted for v in one.variables.values() if "connection" in v}
    )
    report.contexts = sorted(set(_contexts([one.plan for one in converted])))
    return report


def _convert(files: Sequence[Path], existing: Catalog) -> list[Converted]:
    names = VariableNames()
    taken = {name: existing.problem(plan, (), "").file for name, plan in existing.plans.items()}
    converted: list[Converted] = []
    problems: list[Problem] = []
    for file in dict.fromkeys(files):
        try:
            export = read_export(file)
            for row in export.rows["SnpLoadPlan"]:
                if len(export.having("SnpLoadPlan", "ILoadPlan", row.text("ILoadPlan"))) > 1:
                    raise row.refusal(f"two plans have the number {row.text('ILoadPlan')}.")
                converted.append(convert_plan(export, row, names))
                if (name := converted[-1].plan["name"]) in taken:
                    raise row.refusal(f"the plan '{name}' is already in {taken[name]}. Keep one.")
                taken[name] = file
        except InvalidFiles as error:
            problems += error.problems
    if problems:
        raise InvalidFiles(problems)
    return converted


def _free_path(folder: Path, name: str) -> Path:
    path = first = folder / file_name(name)
    number = 1
    while path.exists():
        number += 1
        path = first.with_stem(f"{first.stem}-{number}")
    return path


def _missing(
    wanted: Iterable[tuple[str, str | None]], existing: Catalog
) -> list[tuple[str, str | None]]:
    """Any version will do for the latest."""
    unique = dict.fromkeys(wanted)
    versioned = {name for name, version in unique if version} | existing.scenarios.keys()
    return [
        (name, version)
        for name, version in unique
        if (version not in existing.scenarios.get(name, ()) if version else name not in versioned)
    ]


def _contexts(content: object) -> Iterator[str]:
    if isinstance(content, dict):
        if isinstance(context := content.get("context"), str):
            yield context
        content = list(content.values())
    for item in content if isinstance(content, list) else ():
        yield from _contexts(item)
