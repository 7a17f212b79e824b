"""A load plan's variables as definitions."""

import re
from collections.abc import Callable, Collection
from typing import Any

from monitor.runner.odi_import.export import ExportRow

_TYPES = {"A": "text", "T": "text", "N": "number", "D": "date"}
_SUBSTITUTION = re.compile(r"<[%?$@]|#[A-Za-z_]")
_REFERENCE = re.compile(r"'#(?P<pasted>\w+\.\w+)'|(?<!:):(?P<bound>\w+\.\w+)")


class VariableNames:
    """PROJECT.NAME becomes PROJECT_NAME, as variables here are global and have no dots."""

    def __init__(self) -> None:
        self._names: dict[str, str] = {}
        self._taken: set[str] = set()

    def of(self, odi_name: str) -> str:
        odi_name = odi_name.removeprefix("#")
        if odi_name not in self._names:
            name = "".join(c if f"_{c}".isidentifier() else "_" for c in odi_name)
            if "." not in odi_name or not name.isidentifier():
                name = f"ODI_{name}"
            while name in self._taken:
                name += "_"
            self._names[odi_name] = name
            self._taken.add(name)
        return self._names[odi_name]


def convert_variable(
    row: ExportRow, names: VariableNames, declared: Collection[str], note: Callable[[str], None]
) -> dict[str, Any]:
    name = names.of(row.required("VarName"))
    code = row.text("VarDatatype") or "A"
    if code not in _TYPES:
        note(f"The variable {name} has the unknown type '{code}', and becomes text.")
    variable = {"name": name, "type": _TYPES.get(code, "text")}
    if not (query := row.text("RefreshSql")):
        if row.text("ITxtSql"):
            note(f"The refresh query of {name} is not in the export. Write it again.")
        return variable

    def bind(reference: re.Match[str]) -> str:
        other = reference["pasted"] or reference["bound"]
        return f":{names.of(other)}" if other in declared else f"#{other}"

    converted = _REFERENCE.sub(bind, query)
    connection = row.text("LschemaName")
    if connection and not _SUBSTITUTION.search(converted):
        return {**variable, "connection": connection, "refresh": converted}
    reason = "uses ODI's substitution" if connection else "names no logical schema"
    note(f"The refresh query of {name} is left out, as it {reason}. Write it again:\n{query}")
    return variable
