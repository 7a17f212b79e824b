"""Opens the state database, and hands out its transactions."""

import threading
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from copy import copy
from functools import cache
from math import ceil
from typing import Any, Self, TypeVar

from sqlalchemy import Connection, Engine, Executable, bindparam, event, func, select

from monitor.common.connecting import connect_arguments
from monitor.common.database import migrate, own_engine
from monitor.common.rows import upsert
from monitor.common.settings.databases import Database
from monitor.common.timeouts import limit_silence
from monitor.watcher.state.lease import LEASE_SECONDS, FileLease, Lease, RowLease
from monitor.watcher.state.tables import last_ids, marks, metadata

FORMAT = "0002"

T = TypeVar("T")

_DRAWN = "drawn ids"
_MARK = select(marks.c.value).where(
    marks.c.repository == bindparam("repository"), marks.c.name == bindparam("name")
)


class Store:
    """The state database: its connections, its lease and its transactions."""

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
        self._guard: Callable[[], None] = lambda: None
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

    def guarded_by(self, guard: Callable[[], None]) -> Self:
        """The same store, but `guard` may refuse each `writing` transaction by raising."""
        guarded = copy(self)
        guarded._guard = guard
        return guarded

    def reading(self) -> Connection:
        return self._readers.connect()

    @contextmanager
    def editing(self) -> Iterator[Connection]:
        """For what people change beside the watcher: silences and acknowledgements."""
        with self._turn, self.engine.begin() as connection:
            drawn: dict[str, int] = {}
            connection.info[_DRAWN] = drawn
            try:
                yield connection
            finally:
                # A connection that has broken has lost its `info`, and cannot give a new one.
                if not connection.invalidated:
                    del connection.info[_DRAWN]
            upsert(connection, last_ids, [{"name": n, "last": last} for n, last in drawn.items()])

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """A transaction that commits only for the holder of the lease."""
        with self.editing() as connection:
            self._guard()
            self.lease.renew(connection)
            yield connection


class Ids:
    """Draws ids in a transaction of the Store. An id that was committed is never drawn again."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._last: dict[str, int] = connection.info[_DRAWN]

    def __call__(self, table: str) -> int:
        if table not in self._last:
            self._last[table] = max(n or 0 for n in self._connection.execute(_last_id(table)).one())
        self._last[table] += 1
        return self._last[table]


@cache
def _last_id(table: str) -> Executable:
    drawn = select(last_ids.c.last).where(last_ids.c.name == table)
    stored = select(func.max(metadata.tables[table].c.id))
    return select(drawn.scalar_subquery(), stored.scalar_subquery())


def read_mark(connection: Connection, repository: str, name: str) -> Any:
    return connection.scalar(_MARK, {"repository": repository, "name": name})


def write_mark(connection: Connection, repository: str, name: str, value: Any) -> None:
    upsert(connection, marks, {"repository": repository, "name": name, "value": value})


def chunks(items: Collection[T], size: int = 2000) -> Iterator[list[T]]:
    """Lists short enough for an IN clause."""
    listed = list(items)
    return (listed[start : start + size] for start in range(0, len(listed), size))
