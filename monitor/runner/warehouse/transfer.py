"""Rows from a query on one connection into a table on another, a batch at a time."""

import json
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from decimal import Decimal
from functools import partial
from itertools import chain, islice
from typing import Any

import sqlalchemy as sa

from monitor.runner.warehouse import tables

BATCH_ROWS = 2000

Batch = Sequence[Sequence[Any]]
# Told the number of rows in each batch once it is written. It ends the transfer by raising.
Progress = Callable[[int], None]


@dataclass(frozen=True)
class Query:
    """One SELECT, with its values bound."""

    statement: sa.TextClause

    def subquery(self, columns: Iterable[str] = ()) -> sa.Subquery:
        return self.statement.columns(*map(sa.column, columns)).subquery("source")

    def columns(self, connection: sa.Connection) -> list[str]:
        """The names of the result's columns, found without running the query."""
        empty = sa.select(sa.text("*")).select_from(self.subquery()).where(sa.false())
        with connection.execute(empty) as result:
            names = list(result.keys())
        tables.refuse_repeated(names)
        return names


@dataclass(frozen=True)
class Stream:
    """A result that is being read."""

    columns: list[str]
    batches: Iterator[Batch]


def copy(
    source: sa.Connection,
    query: Query,
    target: sa.Connection,
    name: str,
    replace: bool,
    progress: Progress,
) -> int:
    """Adds the query's rows to a table, matching columns by name. Returns the rows replaced."""
    table = tables.existing(target, name)
    if source is not target:
        deletes = changed(target, table.delete()) if replace else 0
        with reading(source, query, target) as stream:
            filled = [tables.column_of(table, column) for column in stream.columns]
            write(target, table, filled, stream.batches, progress)
        return deletes
    columns = query.columns(source)
    filled = [tables.column_of(table, column) for column in columns]
    rows: sa.FromClause = query.subquery(columns)
    with ExitStack() as stack:
        if replace:
            # The query may read the very table that is about to be emptied.
            rows = stack.enter_context(tables.temporary(target, "loadwatch_kept", rows.select()))
        deletes = changed(target, table.delete()) if replace else 0
        progress(changed(target, table.insert().from_select(filled, rows.select())))
    return deletes


def changed(connection: sa.Connection, statement: sa.Executable) -> int:
    """Runs an INSERT, UPDATE or DELETE and returns its row count."""
    return connection.execute(statement, execution_options={"preserve_rowcount": True}).rowcount


@contextmanager
def reading(source: sa.Connection, query: Query, target: sa.Connection) -> Iterator[Stream]:
    """Runs the query without holding its result, giving values in a form that suits the target."""
    parsed = _PARSED_FOR.get(target.dialect.name)
    if source.dialect.driver == "psycopg" and parsed is not None:
        columns = query.columns(source)
        with closing(_postgresql_batches(source, query, parsed)) as batches:
            yield Stream(columns, batches)
        return
    with source.execute(query.statement, execution_options={"yield_per": BATCH_ROWS}) as result:
        columns = list(result.keys())
        tables.refuse_repeated(columns)
        if source.dialect.driver == "pysqlite":
            # Its cursor streams by itself, and plain tuples are a quarter faster than rows.
            yield Stream(columns, iter(partial(result.cursor.fetchmany, BATCH_ROWS), []))
        else:
            yield Stream(columns, result.partitions(BATCH_ROWS))


# Every other PostgreSQL type travels as its own text. That is faster, and keeps what Python's
# types would lose: infinite dates, the months of an interval, the exact text of JSON.
_PARSED_FOR = {
    "postgresql": frozenset[str](),
    "sqlite": frozenset({"bool", "bytea", "int2", "int4", "int8", "float4", "float8", "numeric"}),
}


def _postgresql_batches(
    source: sa.Connection, query: Query, parsed: frozenset[str]
) -> Generator[Batch]:
    from psycopg.types.string import TextLoader

    source.exec_driver_sql("set local datestyle = 'ISO'")
    compiled = query.statement.compile(source)
    with _driver(source).cursor() as cursor:
        for known in cursor.adapters.types:
            cursor.adapters.register_loader(known.array_oid, TextLoader)
            if known.name not in parsed:
                cursor.adapters.register_loader(known.oid, TextLoader)
        with closing(cursor.stream(str(compiled), compiled.params, size=BATCH_ROWS)) as rows:
            while batch := list(islice(rows, BATCH_ROWS)):
                yield batch


def write(
    target: sa.Connection,
    table: sa.TableClause,
    columns: Sequence[str],
    batches: Iterable[Batch],
    progress: Progress,
) -> None:
    """Inserts the batches in the target's open transaction."""
    writer = _WRITERS.get(target.dialect.driver, _portable_writer)
    with writer(target, table, columns) as insert:
        for batch in batches:
            insert(batch)
            progress(len(batch))


@contextmanager
def _postgresql_writer(
    target: sa.Connection, table: sa.TableClause, columns: Sequence[str]
) -> Iterator[Callable[[Batch], object]]:
    # The preparer doubles percent signs for binds, which COPY does not have.
    statement = f"copy {_column_list(target, table, columns)} from stdin".replace("%%", "%")
    with _driver(target).cursor() as cursor, cursor.copy(statement) as stream:

        def insert(batch: Batch) -> None:
            for row in batch:
                stream.write_row(row)

        yield insert


@contextmanager
def _sqlite_writer(
    target: sa.Connection, table: sa.TableClause, columns: Sequence[str]
) -> Iterator[Callable[[Batch], object]]:
    # Many rows to a statement take a third less time than one statement for each.
    head = f"insert into {_column_list(target, table, columns)} values "
    marks = f"({', '.join('?' * len(columns))})"
    most_rows = _SQLITE_BINDS // len(columns)

    def insert(batch: Batch) -> None:
        rows = zip(*map(_for_sqlite, zip(*batch, strict=True)), strict=True)
        while some := list(islice(rows, most_rows)):
            statement = head + ", ".join([marks] * len(some))
            target.exec_driver_sql(statement, tuple(chain.from_iterable(some)))

    yield insert


@contextmanager
def _portable_writer(
    target: sa.Connection, table: sa.TableClause, columns: Sequence[str]
) -> Iterator[Callable[[Batch], object]]:
    yield lambda batch: target.execute(
        table.insert(), [dict(zip(columns, row, strict=True)) for row in batch]
    )


_WRITERS = {"psycopg": _postgresql_writer, "pysqlite": _sqlite_writer}
_SQLITE_BINDS = 2000  # A table has at most this many columns.
_SQLITE_TYPES = frozenset({type(None), bool, int, float, str, bytes})


def _for_sqlite(column: Sequence[Any]) -> Iterable[Any]:
    """One column of a batch. Most need no conversion, and finding that out is cheap."""
    return column if _SQLITE_TYPES.issuperset(map(type, column)) else map(sqlite_value, column)


def sqlite_value(value: object) -> object:
    if type(value) in _SQLITE_TYPES:
        return value
    if isinstance(value, Decimal):
        # One spelling for 1.0 and 1.00, should the column keep it as text.
        digits = format(value, "f")
        return digits.rstrip("0").removesuffix(".") if "." in digits else digits
    if isinstance(value, dict | list):
        return json.dumps(value)
    return str(value)


def _column_list(target: sa.Connection, table: sa.TableClause, columns: Sequence[str]) -> str:
    preparer = target.dialect.identifier_preparer
    return f"{preparer.format_table(table)} ({', '.join(map(preparer.quote, columns))})"


def _driver(connection: sa.Connection) -> Any:
    return connection.connection.driver_connection
