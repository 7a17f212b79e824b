"""Decides whether rows can stay inside the one database that holds both source and target.

They can if the database's own conversions change no value. Mostly the types show that. Otherwise
one more run of the query looks for a doubtful value, and if there is one, the rows go through
`conversions` like those of another database.
"""

from collections.abc import Mapping
from itertools import combinations
from typing import Any

import sqlalchemy as sa
from sqlalchemy.exc import DataError, NotSupportedError, ProgrammingError

from monitor.runner.connections import blaming_source
from monitor.runner.warehouse import column_types, tables
from monitor.runner.warehouse.column_types import MARIADB, NUMBER_KINDS, ColumnType, Kind
from monitor.runner.warehouse.dialects import Condition, Value, cast_to
from monitor.runner.warehouse.sources import Query

_EXACT_IN_A_DOUBLE = 2**53
_WIDENINGS = set(combinations(["smallint", "integer", "bigint", "numeric"], 2))
_FAMILIES = [
    NUMBER_KINDS,
    {Kind.DATE, Kind.TIMESTAMP, Kind.INSTANT},
]
"""Within each, a value that comes back the same from a cast was not changed by it."""


def can_stay(
    connection: sa.Connection,
    query: Query,
    given: Mapping[str, ColumnType],
    wanted: Mapping[str, ColumnType],
) -> bool:
    """`given` and `wanted` are the source's and the target's types of the query's columns."""
    dialect, rows = connection.dialect.name, query.subquery(given)
    if dialect == "sqlite":
        doubt = _sqlite_doubt
        # A table that is made from a query shows the affinities of its columns.
        with tables.temporary(
            connection, "loadwatch_shape", rows.select().where(sa.false())
        ) as shape:
            given = column_types.of_table(connection, shape)
    elif dialect == "postgresql":
        doubt = _postgresql_doubt
    elif dialect in MARIADB:
        doubt = _mariadb_doubt
    else:
        return True
    found = (doubt(rows.c[name], given[name], wanted[name]) for name in wanted)
    doubts = [one for one in found if one is not None]
    doubts += [rows.c[name].is_(None) for name, one in wanted.items() if one.replaces_null]
    if not doubts:
        return True
    search: sa.Select[Any] = (
        sa.select(sa.literal_column("1")).select_from(rows).where(sa.or_(*doubts)).limit(1)
    )
    with blaming_source():
        if dialect != "postgresql":
            return connection.execute(search).first() is None
        try:
            with connection.begin_nested():
                return connection.execute(search).first() is None
        except (DataError, NotSupportedError, ProgrammingError):
            return False  # A cast has failed, and its error does not name the column.


def _sqlite_doubt(value: Value, source: ColumnType, target: ColumnType) -> Condition | None:
    def affinity(one: ColumnType) -> Kind:
        return one.kind if one.kind in (Kind.TEXT, Kind.DOUBLE, Kind.ANY) else Kind.DECIMAL

    old, new = affinity(source), affinity(target)
    if new in (old, Kind.ANY) or (old, new) == (Kind.DOUBLE, Kind.DECIMAL):
        return None
    stored_as = sa.func.typeof(value)
    if new is Kind.TEXT:  # SQLite writes 15 digits of a double.
        return sa.and_(stored_as == "real", sa.cast(sa.cast(value, sa.Text), sa.REAL) != value)
    number = sa.cast(value, sa.NUMERIC)
    is_respelled = sa.and_(number == value, sa.cast(number, sa.Text) != value)
    doubt = sa.and_(stored_as == "text", is_respelled if new is Kind.DECIMAL else number == value)
    if new is Kind.DOUBLE:
        is_large = ~value.between(-_EXACT_IN_A_DOUBLE, _EXACT_IN_A_DOUBLE)
        return sa.or_(doubt, sa.and_(is_large, stored_as == "integer"))
    return doubt


def _postgresql_doubt(value: Value, source: ColumnType, target: ColumnType) -> Condition | None:
    is_exact_number = source.kind in (Kind.INTEGER, Kind.DECIMAL)
    # PostgreSQL refuses an overflow, but does not name the column.
    cannot_overflow = source.name == target.name or (source.name, target.name) in _WIDENINGS
    if target.holds_all_of(source) and (cannot_overflow or not is_exact_number):
        return None
    text = sa.cast(value, sa.Text)
    if target.kind is Kind.TEXT and source.kind is not Kind.BINARY:
        return None if target.length is None else sa.func.length(text) > target.length
    is_parsed = source.kind is Kind.TEXT and target.kind is not Kind.BINARY
    if not (is_parsed or any({source.kind, target.kind} <= family for family in _FAMILIES)):
        return value.is_not(None)
    returned = cast_to(cast_to(value, target.name), source.name)
    if is_exact_number:
        return returned != value
    return sa.cast(returned, sa.Text).collate("C") != text.collate("C")


def _mariadb_doubt(value: Value, source: ColumnType, target: ColumnType) -> Condition | None:
    if target.holds_all_of(source):
        return None
    if source.kind is target.kind is Kind.INSTANT and (source.scale or 0) <= (target.scale or 0):
        return None
    if source.kind is target.kind is Kind.TEXT:
        is_long = sa.func.char_length(value) > target.length
        return sa.or_(is_long, value.like("% ")) if target.is_padded else is_long
    if source.kind is target.kind is Kind.DECIMAL:
        return sa.func.round(value, target.scale) != value
    return sa.true()
