"""Replaces a table's rows, or one slice of them, and refuses to lose too many."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import sqlalchemy as sa
from sqlalchemy.types import NullType

from monitor.common.errors import LoadwatchError
from monitor.runner.warehouse import tables

ALLOW_SHRINK = "ALLOW_SHRINK"
"""The variable that turns the guard off for one run."""

_SMALL_ROWS = 100
"""A table of up to this many rows may lose all but one: among so few, half says nothing."""
ALLOW_IT = (
    f"If the loss is meant, run with --var {ALLOW_SHRINK}=true, or set `allow_shrink: true` in the "
    "definition."
)


@dataclass(frozen=True)
class Replacement:
    """Which rows a full load or a copy replaces, and whether it may lose most of them."""

    slice: Mapping[str, object] = field(default_factory=dict)
    """The values that its rows have in some columns. Empty for the whole table."""
    allow_shrink: bool = True
    watermark: str | None = None
    """A variable that limits the query to recent rows."""

    def covers(self, table: sa.TableClause) -> sa.ColumnElement[bool]:
        columns = (table.c[tables.column_of(table, name)] for name in self.slice)
        # Untyped, so that the database reads each value as its column's type.
        values = (sa.bindparam(None, value, NullType()) for value in self.slice.values())
        return sa.and_(sa.true(), *(a == b for a, b in zip(columns, values, strict=True)))

    def delete(self, connection: sa.Connection, table: sa.TableClause) -> int:
        delete = table.delete().where(self.covers(table)) if self.slice else table.delete()
        return tables.changed(connection, delete)

    def verify(
        self, connection: sa.Connection, table: sa.TableClause, deletes: int, inserts: int
    ) -> None:
        """Raises, so that the caller rolls back, unless the new rows may stand for the old."""
        where = " and ".join(f"{name} = {value}" for name, value in self.slice.items())
        if self.slice:
            inside = sa.select(sa.func.count()).select_from(table).where(self.covers(table))
            if (outside := inserts - connection.execute(inside).scalar_one()) > 0:
                raise LoadwatchError(
                    f"{outside} of the query's rows are outside the slice {where} of "
                    f"{table.fullname}, and the next load would add them again. Let the query give "
                    "the slice's columns, and only its rows. Nothing was loaded."
                )
        is_emptied = deletes > 0 and inserts == 0
        is_halved = deletes > _SMALL_ROWS and inserts * 2 < deletes
        if (is_emptied or is_halved) and not self.allow_shrink:
            what = f"{table.fullname} where {where}" if self.slice else table.fullname
            raise LoadwatchError(
                f"The load would {'empty' if is_emptied else 'lose over half of'} {what}: it has "
                f"{deletes} rows, and the source gave {inserts}. The old rows were kept. {ALLOW_IT}"
            )
