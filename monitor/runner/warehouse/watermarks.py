"""The variables that a load's query takes from other queries, such as the newest date loaded."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress

from monitor.runner import sqltext
from monitor.runner.variables import Variable

Declarations = Callable[[str], Variable]


def binds_of(sql: str) -> list[str]:
    """The variables that a query binds, whatever its dialect."""
    for dialect in ("postgresql", "mysql", "oracle"):
        with suppress(ValueError):
            tokens = sqltext.tokens(sql, dialect)
            return [text[1:] for kind, text in tokens if kind == "bind" and "." not in text]
    return []


def with_dependencies(names: Iterable[str], declared: Declarations) -> list[Variable]:
    """The variables and all that their `refresh` queries bind, each after those that it needs."""
    seen: set[str] = set()
    ordered: list[Variable] = []

    def visit(name: str) -> None:
        if name not in seen and "." not in name:
            seen.add(name)
            for needed in binds_of(declared(name).refresh or ""):
                visit(needed)
            ordered.append(declared(name))

    for name in names:
        visit(name)
    return ordered


def reads_table(variable: Variable, table: str) -> bool:
    name = re.escape(table.rpartition(".")[2].strip('"'))
    return bool(re.search(rf"(?<!\w){name}(?!\w)", variable.refresh or "", re.IGNORECASE))


def is_only_compared(name: str, sql: str) -> bool:
    """Whether the query has `> :NAME` and no provision for null, so that null selects no row."""
    bind = rf":{name}(?!\w)"
    is_compared = re.search(
        rf"(>=?|between)\s*(\w*\(\s*)?{bind}|{bind}\s*<(?!>)", sql, re.IGNORECASE
    )
    handles_null = rf"{bind}[^,<>=]*?\bis\s+null|(coalesce|ifnull|isnull|nvl)\s*\([^,]*{bind}"
    return bool(is_compared) and not re.search(handles_null, sql, re.IGNORECASE)
