"""Refuses a load whose business keys do not identify its rows."""

from collections.abc import Mapping, Sequence

import sqlalchemy as sa

from monitor.common.errors import LoadwatchError
from monitor.runner.warehouse import tables
from monitor.runner.warehouse.dialects import TargetColumn


class Key:
    """The business key of a table."""

    def __init__(
        self,
        connection: sa.Connection,
        table: sa.TableClause,
        names: Sequence[str],
        types: Mapping[str, TargetColumn],
    ) -> None:
        self.columns = [tables.column_of(table, name) for name in names]
        self._connection, self._table, self._types = connection, table, types

    def refuse_nulls(self, source: sa.FromClause) -> None:
        counts = (sa.func.count() - sa.func.count(source.c[name]) for name in self.columns)
        nulls = self._connection.execute(sa.select(*counts)).one()
        for name, count in zip(self.columns, nulls, strict=True):
            if count:
                raise LoadwatchError(
                    f"The source of {self._table.fullname} has a null key: {name} is null in "
                    f"{count} of its rows. Nothing was loaded."
                )

    def refuse_duplicates(self, source: sa.FromClause) -> None:
        self._refuse_duplicates(source, f"The source of {self._table.fullname}")

    def refuse_stored_duplicates(self) -> None:
        if not tables.is_unique(self._connection, self._table, self.columns):
            self._refuse_duplicates(self._table, f"The table {self._table.fullname}")

    def _refuse_duplicates(self, rows: sa.FromClause, holder: str) -> None:
        key = [rows.c[name] for name in self.columns]
        if len(key) == 1 and self._types[self.columns[0]].sorts_quickly:
            surplus = sa.func.count(key[0]) - sa.func.count(key[0].distinct())
            if not self._connection.scalar(sa.select(surplus)):
                return
        repeated = sa.select(sa.func.count(), *key).group_by(*key).having(sa.func.count() > 1)
        repeated = repeated.where(*(column.is_not(None) for column in key))
        if found := self._connection.execute(repeated.limit(1)).first():
            count, *values = found
            shown = ", ".join(map("{} = {}".format, self.columns, values))
            raise LoadwatchError(
                f"{holder} has a duplicate key: {count} rows with {shown}. Nothing was loaded."
            )
