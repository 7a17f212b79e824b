"""The user's own tables: how they are named, and which of their columns a query fills."""

import re
import warnings
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Protocol

import sqlalchemy as sa
from sqlalchemy.engine.interfaces import ReflectedColumn
from sqlalchemy.exc import NoSuchTableError, SAWarning
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.schema import DropTable
from sqlalchemy.sql.compiler import NO_LINTING, SQLCompiler

from monitor.common.errors import LoadwatchError

_PART = r'"[^"]+"|[^\s".;]+'
QUALIFIED_NAME = re.compile(rf"(?:({_PART})\.)?({_PART})")


def named(connection: sa.Connection, name: str, columns: Iterable[str] = ()) -> sa.TableClause:
    """The object that `name` or `schema.name` means in SQL: case counts only inside quotes."""
    parts = QUALIFIED_NAME.fullmatch(name)
    if parts is None:
        raise LoadwatchError(f"{name!r} is not a name of the form table or schema.table.")
    folds_case = connection.dialect.name in {"postgresql", "oracle"}

    def unquoted(part: str) -> str:
        if part.startswith('"'):
            return sa.quoted_name(part[1:-1], quote=True)
        return part.lower() if folds_case else part

    schema = unquoted(parts[1]) if parts[1] else None
    return sa.table(unquoted(parts[2]), *map(sa.column, columns), schema=schema)


def existing(connection: sa.Connection, name: str) -> sa.TableClause:
    """The table with its columns. They carry no types, so values reach the driver untouched."""
    table = named(connection, name)
    try:
        columns = _reflected(connection, table)
    except NoSuchTableError:
        raise LoadwatchError(f"The table {name} does not exist. Create it first.") from None
    return named(connection, name, (column["name"] for column in columns))


def spelled(connection: sa.Connection, table: sa.TableClause) -> str:
    """The table's name as SQL writes it. The preparer doubles percent signs for binds; not here."""
    return connection.dialect.identifier_preparer.format_table(table).replace("%%", "%")


def run_about(connection: sa.Connection, sql: str, table: sa.TableClause) -> sa.CursorResult[Any]:
    """Runs a statement in which `{}` stands for the table."""
    name = connection.dialect.identifier_preparer.format_table(table)
    return connection.exec_driver_sql(sql.format(name))


def changed(connection: sa.Connection, statement: sa.Executable) -> int:
    """Runs an INSERT, UPDATE or DELETE and returns its row count."""
    return connection.execute(statement, execution_options={"preserve_rowcount": True}).rowcount


def driver_of(connection: sa.Connection) -> Any:
    return connection.connection.driver_connection


class ColumnMemory(Protocol):
    """The columns of its table that a `select *` filled the last time."""

    def read(self) -> list[str] | None:
        """None before its first load."""

    def write(self, names: Sequence[str]) -> None: ...


def refuse_dropped_columns(
    connection: sa.Connection,
    table: sa.TableClause,
    filled: Sequence[str],
    memory: ColumnMemory,
    replaces: bool,
) -> None:
    """For `select *`: a column that was filled before, but is not now, has left the source."""
    before = memory.read()
    if before is None:
        # With nothing to compare, only a load that would wipe stored values is stopped.
        gone = _holding_values(connection, table, but=filled) if replaces else None
        evidence = "holds values"
    else:
        gone = next((name for name in before if name in table.c and name not in filled), None)
        evidence = "was filled by the last load"
    if gone:
        raise LoadwatchError(
            f"The column {gone} of {table.fullname} {evidence}, but `select *` does not give it "
            "now, so new rows would lack it. Restore it in the source, or list the query's "
            "columns if that is meant. Nothing was loaded."
        )
    if before != list(filled):
        memory.write(filled)


def _holding_values(
    connection: sa.Connection, table: sa.TableClause, but: Collection[str]
) -> str | None:
    """A column that holds values, and would be null in a row that does not give it."""
    if set(table.c.keys()) <= set(but):
        return None
    for column in _reflected(connection, table):
        name = column["name"]
        fills_itself = any(map(column.get, ("default", "computed", "identity", "primary_key")))
        if name in but or fills_itself or not column["nullable"]:
            continue
        if connection.scalar(sa.select(1).where(table.c[name].is_not(None)).limit(1)):
            return name
    return None


def _reflected(connection: sa.Connection, table: sa.TableClause) -> list[ReflectedColumn]:
    with warnings.catch_warnings(action="ignore", category=SAWarning):  # About unknown types.
        return sa.inspect(connection).get_columns(table.name, table.schema)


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


class _CreateTemporary(sa.Executable, sa.ClauseElement):
    """CREATE TABLE AS with binds. SQLAlchemy's own would write their values into the text."""

    inherit_cache = False

    def __init__(self, name: str, content: sa.Select[Any]) -> None:
        self.name, self.content = name, content


@compiles(_CreateTemporary)
def _compile(create: _CreateTemporary, compiler: SQLCompiler, **options: Any) -> str:
    compiler.linting = NO_LINTING  # An empty table may take its columns from unjoined tables.
    return f"create temporary table {create.name} as {compiler.process(create.content, **options)}"


@contextmanager
def temporary(
    connection: sa.Connection, name: str, content: sa.Select[Any]
) -> Iterator[sa.TableClause]:
    """A table that holds the result. After an error it is the rollback that removes it."""
    connection.execute(_CreateTemporary(name, content))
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
    if found is None and re.search(r"[,;|\t]", name):
        raise LoadwatchError(
            f"The table {table.fullname} has no column {name!r}. If that is the first line of a "
            "file, then some line has more or fewer fields than it, or a quote that is not closed."
        )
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
