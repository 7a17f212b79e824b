"""A statement of queries/ that is ready to be sent many times."""

import re
from collections import namedtuple
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from sqlalchemy import Connection, Row
from sqlalchemy.exc import DBAPIError

from monitor.watcher.sources.odi.statements import executable

_BIND = re.compile(r":([a-z]+)\b")
_POSTGRES_TYPES = {
    "agent": "varchar",
    "job": "varchar",
    "limit": "bigint",
    "lowest": "bigint",
    "numbers": "bigint",
    "since": "timestamp",
    "touched": "timestamp",
    "until": "timestamp",
}
# Whatever the values are, the best plan for these is a range of one index.
_PLANNED_ONCE = ("sessions_from", "runs_from", "sessions_touched", "runs_touched")
_POLLED = (*_PLANNED_ONCE, "sessions_by_number", "runs_by_number")


class PreparedStatement:
    """Goes through SQLAlchemy, and so to any database. `limit` keeps the lowest numbers."""

    def __init__(self, name: str, sql: str, limit: int | None = None) -> None:
        self.name, self.sql, self.limit = name, sql, limit
        self.executable = executable(sql, limit)
        self._row_type: Any = None

    def fetch(self, connection: Connection, binds: Mapping[str, Any]) -> Sequence[Row[Any]]:
        result = connection.execute(self.executable, binds)
        return self._named(result.all(), result.keys)

    def _named(
        self, rows: Sequence[Sequence[Any]], columns: Callable[[], Iterable[str]]
    ) -> Sequence[Row[Any]]:
        """As named tuples, whose fields are ten times as quick to get as those of a Row."""
        if self._row_type is None:
            self._row_type = namedtuple("Row", columns())  # type: ignore[misc]
        return list(map(self._row_type._make, rows))


class PsycopgStatement(PreparedStatement):
    """Goes straight to psycopg. Describing each result to SQLAlchemy was half of a poll's work."""

    def __init__(self, name: str, sql: str, limit: int | None = None) -> None:
        super().__init__(name, sql, limit)
        if limit is not None:
            self.sql = f"SELECT * FROM ({sql}) AS q ORDER BY q.row_no LIMIT :limit"
        self._binds = _BIND.findall(self.sql)
        self._texts: dict[int, str] = {}
        self._cursor: Any = None

    def fetch(self, connection: Connection, binds: Mapping[str, Any]) -> Sequence[Row[Any]]:
        import psycopg

        driver: Any = connection.connection.driver_connection
        given = {"limit": self.limit, **binds}
        values = [v for n in self._binds for v in (given[n] if n == "numbers" else [given[n]])]
        text = self._text(len(given.get("numbers", ())))
        cursor = self._cursor
        if cursor is None or cursor.connection is not driver:
            cursor = psycopg.RawCursor(driver)
        try:
            rows = cursor.execute(text, values).fetchall()
        except psycopg.Error as error:
            if driver.closed:
                connection.invalidate()
            raise DBAPIError.instance(None, None, error, psycopg.Error) from error
        # A used cursor converts faster, but holds its last result, so error texts get a new one.
        self._cursor = cursor if self.name in _POLLED else None
        return self._named(rows, lambda: [column.name for column in cursor.description or ()])

    def _text(self, numbers: int) -> str:
        """With PostgreSQL's numbered parameters, for a list of this many numbers."""
        if numbers not in self._texts:
            positions = iter(range(1, len(self._binds) * (numbers + 1) + 1))

            def parameters(bind: re.Match[str]) -> str:
                count, kind = numbers if bind[1] == "numbers" else 1, _POSTGRES_TYPES[bind[1]]
                listed = ", ".join(f"${next(positions)}::{kind}" for _ in range(count))
                if bind[1] == "numbers":
                    return f"({listed})"
                # PostgreSQL plans anew for each value that it can see, and a subquery hides it.
                return f"(SELECT {listed})" if self.name in _PLANNED_ONCE else listed

            self._texts[numbers] = _BIND.sub(parameters, self.sql)
        return self._texts[numbers]
