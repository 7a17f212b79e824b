"""Opens the state database, and hands out its transactions."""

import json
import threading
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from math import ceil
from typing import Any, Self, TypeVar

from sqlalchemy import (
    JSON,
    URL,
    Connection,
    Engine,
    Executable,
    Table,
    bindparam,
    event,
    func,
    select,
)
from sqlalchemy.dialects import postgresql, sqlite

from monitor.common.connecting import connect_arguments
from monitor.common.database import migrate, own_engine
from monitor.common.settings.databases import Database
from monitor.common.timeouts import limit_silence
from monitor.watcher.state.lease import LEASE_SECONDS, FileLease, Lease, RowLease
from monitor.watcher.state.tables import marks, metadata

FORMAT = "0001"

T = TypeVar("T")

_MARK = select(marks.c.value).where(
    marks.c.repository == bindparam("repository"), marks.c.name == bindparam("name")
)


class Store:
    def __init__(self, settings: Database, timeout: float = 30, *, prepare: bool = True) -> None:
        self.settings = settings
        """Replacing them changes the password of new connections."""
        if settings.file:
            self.engine = own_engine(settings, max_overflow=-1)
            self._readers = self.engine.execution_options(reading=True)
        else:
            self.engine = self._server_engine(timeout)
            self._readers = self.engine.execution_options(isolation_level="AUTOCOMMIT")
        self.lease: Lease = FileLease(settings.file) if settings.file else RowLease(self.engine)
        self._turn = threading.Lock()
        try:
            if prepare:
                self.prepare()
        except BaseException:
            self.engine.dispose()
            raise

    def prepare(self) -> None:
        """Create the tables or bring them up to date, unless they are newer than this release."""
        migrate(self.engine, "monitor.watcher.state.migrations", "state_version", FORMAT)

    def _server_engine(self, timeout: float) -> Engine:
        arguments = connect_arguments(
            self.settings.url,
            login_timeout=min(timeout, 10),
            call_timeout=timeout + 1,
            parameters={
                "statement_timeout": f"{ceil(timeout)}s",
                # A leader that is paused inside a transaction must not keep the lease's row locked.
                "idle_in_transaction_session_timeout": f"{LEASE_SECONDS - 1}s",
            },
        )
        engine = own_engine(self.settings, max_overflow=-1, connect_args=arguments)
        limit_silence(engine, timeout + 1)

        @event.listens_for(engine, "do_connect")
        def renew_password(_dialect: Any, _record: Any, _arguments: Any, named: Any) -> None:
            if self.settings.password:
                named["password"] = self.settings.password.get_secret_value()

        return engine

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_details: object) -> None:
        self.engine.dispose()

    def reading(self) -> Connection:
        return self._readers.connect()

    @contextmanager
    def editing(self) -> Iterator[Connection]:
        """For what people change beside the watcher: silences and acknowledgements."""
        with self._turn, self.engine.begin() as connection:
            yield connection

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """A transaction that commits only for the holder of the lease."""
        with self.editing() as connection:
            self.lease.renew(connection)
            yield connection


class Ids:
    """Draws ids within one transaction."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._last: dict[str, int] = {}

    def __call__(self, table: str) -> int:
        if table not in self._last:
            self._last[table] = self._connection.scalar(_highest_id(table)) or 0
        self._last[table] += 1
        return self._last[table]


@cache
def _highest_id(table: str) -> Executable:
    return select(func.max(metadata.tables[table].c.id))


def read_mark(connection: Connection, repository: str, name: str) -> Any:
    return connection.scalar(_MARK, {"repository": repository, "name": name})


def write_mark(connection: Connection, repository: str, name: str, value: Any) -> None:
    save(connection, marks, [(repository, name, value)])


def save(connection: Connection, table: Table, rows: Sequence[tuple[Any, ...]]) -> None:
    """Insert rows, given in the order of the table's columns, or replace those with their keys."""
    if rows:
        sql, json_at = _upsert(table, connection.dialect.name)
        if json_at is not None:
            rows = [(*r[:json_at], json.dumps(r[json_at]), *r[json_at + 1 :]) for r in rows]
        connection.exec_driver_sql(sql, list(rows))


@cache
def _upsert(table: Table, dialect: str) -> tuple[str, int | None]:
    """The statement, and which of its values is JSON. Plain tuples bind three times as fast."""
    insert = sqlite.insert(table) if dialect == "sqlite" else postgresql.insert(table)
    others = {c.name: insert.excluded[c.name] for c in table.columns if not c.primary_key}
    upsert = insert.on_conflict_do_update(index_elements=list(table.primary_key), set_=others)
    style = "qmark" if dialect == "sqlite" else "format"
    positional = URL.create(dialect).get_dialect()(paramstyle=style)  # type: ignore[call-arg]
    json_at = next((i for i, c in enumerate(table.columns) if isinstance(c.type, JSON)), None)
    return str(upsert.compile(dialect=positional)), json_at


def chunks(items: Collection[T], size: int = 2000) -> Iterator[list[T]]:
    """Lists short enough for an IN clause."""
    listed = list(items)
    return (listed[start : start + size] for start in range(0, len(listed), size))
