"""The user's own tables: how they are named, and which of their columns a query fills."""

import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import sqlalchemy as sa
from sqlalchemy.exc import NoSuchTableError, SAWarning
from sqlalchemy.schema import CreateTableAs, DropTable

from monitor.common.errors import LoadwatchError

_PART = r'"[^"]+"|[^\s".;]+'
QUALIFIED_NAME = re.compile(rf"(?:({_PART})\.)?({_PART})")


def named(connection: sa.Connection, name: str, columns: Iterable[str] = ()) -> sa.TableClause:
    """The object that `name` or `schema.name` means in SQL: case counts only inside quotes."""
    parts = QUALIFIED_NAME.fullmatch(name)
    if parts is None:
        raise LoadwatchError(f"{name!r} is not a name of the form table or schema.table.")
    folds_case = connection.dialect.name in {"postgresql", "oracle"}

    def spelled(part: str) -> str:
        if part.startswith('"'):
            return sa.quoted_name(part[1:-1], quote=True)
        return part.lower() if folds_case else part

    schema = spelled(parts[1]) if parts[1] else None
    return sa.table(spelled(parts[2]), *map(sa.column, columns), schema=schema)


def existing(connection: sa.Connection, name: str) -> sa.TableClause:
    """The table with its columns. They carry no types, so values reach the driver untouched."""
    table = named(connection, name)
    try:
        with warnings.catch_warnings(action="ignore", category=SAWarning):  # About unknown types.
            columns = sa.inspect(connection).get_columns(table.name, table.schema)
    except NoSuchTableError:
        raise LoadwatchError(f"The table {name} does not exist. Create it first.") from None
    return named(connection, name, (column["name"] for column in columns))


def is_unique(connection: sa.Connection, table: sa.TableClause, key: Sequence[str]) -> bool:
    """Whether the primary key or an index rules out two rows with this key."""
    inspector = sa.inspect(connection)
    primary = inspector.get_pk_constraint(table.name, table.schema)["constrained_columns"]
    if primary and set(primary) <= set(key):
        return True
    with warnings.catch_warnings(action="ignore", category=SAWarning):  # About expressions.
        indexes = inspector.get_indexes(table.name, table.schema, include_auto_indexes=True)
    return any(
        index["unique"]
        and set(index["column_names"]) <= set(key)
        and f"{connection.dialect.name}_where" not in index.get("dialect_options", {})
        for index in indexes
    )


@contextmanager
def temporary(
    connection: sa.Connection, name: str, content: sa.Select[Any]
) -> Iterator[sa.TableClause]:
    """A table that holds the result. After an error it is the rollback that removes it."""
    connection.execute(CreateTableAs(content, name, temporary=True))
    yield sa.table(name, *map(sa.column, content.selected_columns.keys()))
    connection.execute(DropTable(sa.Table(name, sa.MetaData())))


def find(name: str, among: Sequence[str]) -> str | None:
    """The spelling that `among` has for a column, as databases differ in the case they report."""
    if name in among:
        return name
    return next((other for other in among if other.casefold() == name.casefold()), None)


def column_of(table: sa.TableClause, name: str) -> str:
    """The table's spelling of a column that it must have."""
    known = table.c.keys()
    found = find(name, known)
    if found is None:
        raise LoadwatchError(
            f"The table {table.fullname} has no column {name!r}; it has {', '.join(known)}. "
            "Columns are matched by name: rename the query's with AS, or leave it out."
        )
    return found


def refuse_repeated(columns: Sequence[str]) -> None:
    """Two result columns of one name cannot be told apart."""
    for position, name in enumerate(columns):
        # SQLite calls a subquery's second `id` "id:1".
        if find(name.removesuffix(":1"), columns[:position]):
            raise LoadwatchError(
                f"The query has two columns named {name.removesuffix(':1')!r}. Rename one with AS."
            )
