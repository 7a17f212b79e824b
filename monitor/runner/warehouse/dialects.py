"""What a load must do differently in each database that can hold a warehouse."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Protocol

import sqlalchemy as sa
from sqlalchemy.sql.elements import UnaryExpression
from sqlalchemy.sql.operators import custom_op
from sqlalchemy.types import UserDefinedType

from monitor.common.errors import LoadwatchError
from monitor.runner.warehouse import tables

Value = sa.ColumnElement[Any]
Condition = sa.ColumnElement[bool]


class TargetColumn(Protocol):
    """A column of a table that is loaded or looked up."""

    @property
    def fills_itself(self) -> bool:
        """Whether an insert must leave the column to the database."""

    @property
    def sorts_quickly(self) -> bool:
        """Whether COUNT(DISTINCT) on it is several times as fast as GROUP BY."""

    def converted(self, value: Value) -> Value:
        """A source's value, fit to compare with this column and to store in it. Never cut short."""

    def matches(self, stored: Value, given: Value) -> Condition:
        """Whether a converted value is the stored key, as the table's own index sees it."""

    def unchanged(self, stored: Value, given: Value) -> Condition:
        """Whether a converted value is the stored one. Null is the same as null, and only that."""


class Dialect(Protocol):
    """What a load asks of the target's database."""

    def columns(self, table: sa.TableClause) -> dict[str, TargetColumn]: ...

    def lock(self, table: sa.TableClause) -> None:
        """Keeps other writers out until the transaction ends; readers go on."""

    def analyze(self, table: sa.TableClause, columns: Iterable[str]) -> None:
        """Tells the planner about a temporary table that was just filled."""


def dialect_of(connection: sa.Connection) -> Dialect:
    match connection.dialect.name:
        case "postgresql":
            return _PostgreSQL(connection)
        case "sqlite":
            return _SQLite()
    raise LoadwatchError(
        f"A warehouse table must be in PostgreSQL or SQLite, not {connection.dialect.name}. "
        "Elsewhere, let the object call a stored procedure."
    )


class _SQLiteColumn:
    """Compares and converts the values of a target column in SQLite."""

    fills_itself = sorts_quickly = False

    def converted(self, value: Value) -> Value:
        return value

    def matches(self, stored: Value, given: Value) -> Condition:
        return stored == self._without_affinity(given)

    def unchanged(self, stored: Value, given: Value) -> Condition:
        return stored.collate("binary").is_not_distinct_from(self._without_affinity(given))

    @staticmethod
    def _without_affinity(value: Value) -> Value:
        """With a plus sign, a comparison converts the value just as storing it would."""
        return UnaryExpression(value, operator=custom_op("+"))


class _SQLite:
    """The Dialect of SQLite."""

    def columns(self, table: sa.TableClause) -> dict[str, TargetColumn]:
        return dict.fromkeys(table.c.keys(), _SQLiteColumn())

    def lock(self, table: sa.TableClause) -> None:
        """A writing transaction holds the whole file already."""

    def analyze(self, table: sa.TableClause, columns: Iterable[str]) -> None:
        """Without statistics SQLite still joins through an index, building one if need be."""


class _TypeNamed(UserDefinedType[Any]):
    """A type that is known only by its name, for a cast."""

    cache_ok = True

    def __init__(self, name: str) -> None:
        self.name = name

    def get_col_spec(self, **options: Any) -> str:
        return self.name


def cast_to(value: Value, type_name: str) -> Value:
    return sa.cast(value, _TypeNamed(type_name))


@dataclass(frozen=True)
class _PostgreSQLColumn:
    """Compares and converts the values of a target column in PostgreSQL."""

    type_name: str  # Without length or scale: a cast to varchar(10) would cut a value silently.
    category: str
    fills_itself: bool

    @property
    def sorts_quickly(self) -> bool:
        return self.type_name in {"integer", "bigint"}

    def converted(self, value: Value) -> Value:
        return cast_to(value, self.type_name)

    def matches(self, stored: Value, given: Value) -> Condition:
        return stored == given

    def unchanged(self, stored: Value, given: Value) -> Condition:
        return self._exact(stored).is_not_distinct_from(self._exact(given))

    def _exact(self, value: Value) -> Value:
        # Numbers, dates and booleans compare by value. Text is the exact form of the rest: json
        # has no equality, and that of citext or of a collation may overlook a change of case.
        if self.category in "NDB" or self.type_name in {"jsonb", "uuid", "bytea", "numeric[]"}:
            return value
        return sa.cast(value, sa.Text).collate("C")


_POSTGRESQL_COLUMNS = sa.text("""
    select a.attname, format_type(coalesce(nullif(t.typbasetype, 0), t.oid), -1),
           t.typcategory::text, a.atthasdef or a.attidentity <> ''
    from pg_attribute a join pg_type t on t.oid = a.atttypid
    where a.attrelid = cast(:name as regclass) and a.attnum > 0
""")


@dataclass(frozen=True)
class _PostgreSQL:
    """The Dialect of PostgreSQL."""

    connection: sa.Connection

    def columns(self, table: sa.TableClause) -> dict[str, TargetColumn]:
        name = tables.spelled(self.connection, table)
        rows = self.connection.execute(_POSTGRESQL_COLUMNS, {"name": name})
        return {column: _PostgreSQLColumn(*details) for column, *details in rows}

    def lock(self, table: sa.TableClause) -> None:
        tables.run_about(self.connection, "lock table {} in share row exclusive mode", table)

    def analyze(self, table: sa.TableClause, columns: Iterable[str]) -> None:
        preparer = self.connection.dialect.identifier_preparer
        listed = ", ".join(map(preparer.quote, columns))
        self.connection.exec_driver_sql(f"analyze {preparer.format_table(table)} ({listed})")
        # What follows revisits pages that were just read. At a disk's cost for each, the planner
        # would scan the whole table again to update one row in a hundred.
        self.connection.exec_driver_sql("set local random_page_cost = 1.1")
