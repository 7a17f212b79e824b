"""One read-only connection to a watched repository."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from sqlalchemy import Connection, Executable, Row, inspect
from sqlalchemy.exc import DBAPIError, SQLAlchemyError

from monitor.common.database import explain
from monitor.common.errors import LoadwatchError
from monitor.common.settings.databases import Repository
from monitor.common.timeouts import connect_within
from monitor.watcher.sources.odi import drivers
from monitor.watcher.sources.odi.statements import (
    REQUIRED_COLUMNS,
    SESSION_TABLE,
    Layout,
    executable,
    full_layout,
    is_usable,
    statements,
)

# Oracle takes 1,000 items in a list, and parses each new length anew, so lists are padded.
_LIST_LENGTHS = (1, 10, 100, 500)
_ROWS_PER_FETCH = 2000


class Unreadable(LoadwatchError):
    """The repository could not be read."""


class LoginRejected(Unreadable):
    """Trying again soon would lock the account."""


class NoRepository(Unreadable):
    """There is no such file, or no session table."""


class Reader:
    """Connects when first used, and again after any error."""

    def __init__(self, settings: Repository, timeout: float | None = None) -> None:
        self.settings = settings
        self._engine = drivers.reading_engine(settings, timeout or settings.timeout)
        self._connection: Connection | None = None
        self._layout: Layout | None = None
        self._prepared: dict[tuple[str, int | None], Executable | None] = {}
        self._indexed: dict[str, bool] = {}
        self._rejection: str | None = None
        schema = drivers.schema_in_sql(settings, self._engine.dialect)
        self.prefix = f"{schema}." if schema else ""

    @property
    def layout(self) -> Layout:
        if self._layout is None:
            self._layout = self._discover()
        return self._layout

    def adopt(self, layout: Layout | None) -> None:
        """Use what another reader found out; with None, look at the tables again."""
        if layout is not self._layout:
            self._layout = layout
            self._prepared.clear()
            self._indexed.clear()

    def can_run(self, name: str) -> bool:
        return self._prepare(name, None) is not None

    def rows(self, name: str, limit: int | None = None, **binds: Any) -> Sequence[Row[Any]]:
        """The rows of a statement in queries/; none if the repository lacks its table."""
        statement = self._prepare(name, limit)
        if statement is None:
            return ()
        with self.connected() as connection:
            return connection.execute(statement, binds).all()

    def rows_for(
        self, name: str, numbers: Collection[int], at_once: int = _LIST_LENGTHS[-1], **binds: Any
    ) -> Iterator[Row[Any]]:
        ordered = sorted(numbers)
        for start in range(0, len(ordered), at_once):
            chunk = ordered[start : start + at_once]
            length = next(length for length in _LIST_LENGTHS if length >= len(chunk))
            yield from self.rows(name, numbers=chunk + chunk[-1:] * (length - len(chunk)), **binds)

    def stream(self, name: str, **binds: Any) -> Iterator[Sequence[Row[Any]]]:
        """A result of any size, a part at a time."""
        statement = self._prepare(name, None)
        if statement is None:
            return
        with self.connected() as connection, drivers.streaming(connection):
            options = {"yield_per": _ROWS_PER_FETCH}
            result = connection.execute(statement, binds, execution_options=options)
            yield from result.partitions(_ROWS_PER_FETCH)

    def has_last_date_index(self, table: str) -> bool:
        if table not in self._indexed:
            self._indexed[table] = "LAST_DATE" in self.layout.get(table, ()) and any(
                str(index["column_names"][0]).upper() == "LAST_DATE"
                for index in self._indexes(table)
            )
        return self._indexed[table]

    @contextmanager
    def connected(self) -> Iterator[Connection]:
        """The connection. Any database error closes it and becomes `Unreadable`.

        After a rejected login, no other is tried until the caller has called `close`.
        """
        if self._rejection:
            raise LoginRejected(self._rejection)
        try:
            if self._connection is None:
                file = self.settings.file
                if file and not file.is_file():
                    raise NoRepository(f"{file} does not exist. Check the path.")
                self._connection = connect_within(self._engine, self.settings.timeout + 1)
            yield self._connection
        except SQLAlchemyError as error:
            self.close()
            if isinstance(error, DBAPIError) and drivers.is_login_rejected(error):
                self._rejection = explain(error)
                raise LoginRejected(self._rejection) from error
            raise Unreadable(drivers.remedy(explain(error))) from error

    def close(self) -> None:
        connection, self._connection, self._rejection = self._connection, None, None
        if connection is not None:
            with suppress(SQLAlchemyError):
                connection.close()
        self.adopt(None)

    def _prepare(self, name: str, limit: int | None) -> Executable | None:
        if (name, limit) not in self._prepared:
            sql = statements()[name].sql(self.prefix, self.layout)
            self._prepared[name, limit] = executable(sql, limit) if sql else None
        return self._prepared[name, limit]

    def _discover(self) -> Layout:
        found = {table: self._columns(table) for table in full_layout()}
        table = self.prefix + SESSION_TABLE
        if not found[SESSION_TABLE]:
            raise NoRepository(f"{table} does not exist or is not granted. Check `schema`.")
        if missing := REQUIRED_COLUMNS - found[SESSION_TABLE]:
            raise Unreadable(f"{table} lacks, or does not grant, {', '.join(sorted(missing))}.")
        return {table: columns for table, columns in found.items() if is_usable(table, columns)}

    def _columns(self, table: str) -> set[str]:
        # Asking the table itself works through synonyms and views, which catalogues hide.
        if not self._probe("1 AS one", table):
            return set()
        return self._probe("*", table) or {c for c in full_layout()[table] if self._probe(c, table)}

    def _probe(self, columns: str, table: str) -> set[str]:
        with self.connected() as connection:
            sql = f"SELECT {columns} FROM {self.prefix}{table} WHERE 1 = 0"
            try:
                with connection.exec_driver_sql(sql) as result:
                    return set(map(str.upper, result.keys()))
            except DBAPIError as error:
                if drivers.is_not_readable(error):
                    return set()
                raise

    def _indexes(self, table: str) -> Sequence[Any]:
        table, schema = drivers.names_in_catalogue(self.settings, table, self._engine.dialect)
        with self.connected() as connection, suppress(SQLAlchemyError):
            return inspect(connection).get_indexes(table, schema, oracle_resolve_synonyms=True)
        return ()
