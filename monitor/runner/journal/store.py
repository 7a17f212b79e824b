"""Opens the journal, and gives the transactions and statements that all its writers share."""

import logging
import re
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from functools import cache, lru_cache
from operator import itemgetter
from typing import Any

from sqlalchemy import Connection, Dialect, Engine, Insert, Table, Update, inspect
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import OperationalError
from sqlalchemy.sql.compiler import SQLCompiler

from monitor.common.clock import Clock
from monitor.common.connecting import connect_arguments
from monitor.common.database import explain, migrate, own_engine
from monitor.common.errors import UsageError
from monitor.common.masking import mask
from monitor.common.settings.config import Config
from monitor.common.settings.databases import Repository
from monitor.common.timeouts import limit_silence
from monitor.runner.connections import search_path
from monitor.runner.definitions.loader import runner_settings
from monitor.runner.values import Counts

log = logging.getLogger(__name__)

Row = dict[str, Any]

VERSION_TABLE = "lw_journal_version"
"""Alembic's table, which also marks a repository as the runner's own."""
HEAD = "0001"
LONGEST_TEXT = 64_000
OUTAGE_SECONDS = 600

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_DRAW = "update snp_id set id_next = id_next + 1 returning id_next"


class Journal:
    def __init__(self, engine: Engine, config: Config, clock: Clock) -> None:
        self.engine = engine
        self.clock = clock
        self.repository = config.repositories[runner_settings(config).repository]
        self.blueprints: set[int] = set()
        """Those known to be stored. They are never purged."""
        self._masks = config.mask
        # SQLite has one writer at a time, and the others sleep, so threads share one in turns.
        self._writer = engine.connect() if engine.name == "sqlite" else None
        self._turn = threading.Lock()

    def close(self) -> None:
        if self._writer:
            self._writer.close()
        self.engine.dispose()

    def date(self, instant: float | None = None) -> datetime:
        """An instant, by default now, as the repository's wall clock shows it."""
        instant = self.clock() if instant is None else instant
        return datetime.fromtimestamp(instant, self.repository.timezone).replace(tzinfo=None)

    def seconds_since(self, date: datetime) -> float:
        return max(0, self.clock() - date.replace(tzinfo=self.repository.timezone).timestamp())

    def text(self, text: str) -> str:
        """Outside text, fit to be stored: without secrets, and of bounded length."""
        text = _UNSTORABLE.sub("\ufffd", mask(text, self._masks))
        if len(text) > LONGEST_TEXT:
            return f"{text[: LONGEST_TEXT // 2]}\n[...]\n{text[-LONGEST_TEXT // 2 :]}"
        return text

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        if self._writer:
            with self._turn, self._writer.begin():
                yield self._writer
        else:
            with self._connect() as connection, connection.begin():
                yield connection

    def reading(self) -> Connection:
        return self._connect().execution_options(reading=True)

    def _connect(self) -> Connection:
        """Sits out a restart of the database, which is no reason to fail a load."""
        deadline = time.monotonic() + OUTAGE_SECONDS
        while True:
            try:
                return self.engine.connect()
            except OperationalError as error:
                if self.engine.name == "sqlite" or time.monotonic() > deadline:
                    raise
                log.warning("Waiting for the repository: %s", explain(error))
                time.sleep(1)


def open_journal(config: Config, clock: Clock = time.time) -> Journal:
    """Creates the tables on first use. Never writes to a repository that is not the runner's."""
    settings = runner_settings(config)
    name = settings.repository
    repository = config.repositories[name]
    backend = repository.url.get_backend_name()
    if backend not in ("sqlite", "postgresql"):
        raise UsageError(
            f"The runner keeps a repository of its own, on SQLite or PostgreSQL, and '{name}' is "
            f"on {backend}. Add another to `repositories`, and name it in `runner.repository`."
        )
    for overrides in (settings.connections, *settings.contexts.values()):
        for connection, database in overrides.items():
            if database.file and repository.file and _same(database, repository):
                raise UsageError(
                    f"The connection '{connection}' is the repository's own SQLite file, which a "
                    "step would lock. Give it a file of its own; to read the journal, use the "
                    "built-in connection `repository`."
                )
    engine = own_engine(
        repository, max_overflow=-1 if repository.file else 10, **_login(repository)
    )
    if not repository.file:
        limit_silence(engine, repository.timeout)
    try:
        _refuse_foreign(engine, name)
        migrate(engine, "monitor.runner.journal.migrations", VERSION_TABLE, HEAD)
    except BaseException:
        engine.dispose()
        raise
    return Journal(engine, config, clock)


def _same(one: Any, other: Any) -> bool:
    return bool(one.file.resolve() == other.file.resolve())


def login_options(repository: Repository) -> dict[str, Any]:
    """psycopg's arguments for the repository, with a deadline on a peer that has gone silent."""
    return connect_arguments(
        repository.url,
        login_timeout=repository.timeout,
        call_timeout=repository.timeout,
        parameters=search_path(repository),
    )


def _login(repository: Repository) -> dict[str, Any]:
    return {} if repository.file else {"connect_args": login_options(repository)}


def _refuse_foreign(engine: Engine, name: str) -> None:
    with engine.connect().execution_options(reading=True) as connection:
        inspector = inspect(connection)
        if inspector.default_schema_name is None:
            raise UsageError(
                f"The schema of the repository '{name}' does not exist, or its account may not "
                "use it. Create the schema, and the runner will create its tables there."
            )
        names = {n.lower() for n in (*inspector.get_table_names(), *inspector.get_view_names())}
    if VERSION_TABLE not in names and any(table.startswith("snp_") for table in names):
        raise UsageError(
            f"The repository '{name}' was not created by the runner, which therefore will not "
            "write to it. Add an empty database to `repositories`, and name that in "
            "`runner.repository`."
        )


def draw_number(connection: Connection) -> int:
    """The next id or ticket. The counter stays locked until the commit, so they appear in order."""
    number: int = connection.exec_driver_sql(_DRAW).scalar_one()
    return number


def put(connection: Connection, table: Table, rows: Row | Sequence[Row]) -> None:
    """Inserts rows, or writes the given columns over those that have the same key."""
    if rows := [rows] if isinstance(rows, dict) else rows:
        write(connection, _upsert(connection.dialect.name, table, tuple(rows[0])), *rows)


def write(connection: Connection, statement: Insert | Update, *rows: Row) -> int:
    """Executes a statement that is built once and has no values of its own. Gives its row count.

    Every session runs a dozen of these, and `execute` spends longer on each than the database.
    """
    sql, order, converters = _compiled(connection.dialect, statement, tuple(rows[0]))
    converted = [row | {name: convert(row[name]) for name, convert in converters} for row in rows]
    values: Any = [order(row) for row in converted] if order else converted
    return connection.exec_driver_sql(sql, values).rowcount


@lru_cache(maxsize=256)
def _compiled(dialect: Dialect, statement: Insert | Update, columns: tuple[str, ...]) -> Any:
    compiled = statement.compile(dialect=dialect, column_keys=columns)
    assert isinstance(compiled, SQLCompiler)
    types = ((name, compiled.binds[name].type.dialect_impl(dialect)) for name in columns)
    converters = [(n, convert) for n, kind in types if (convert := kind.bind_processor(dialect))]
    order = itemgetter(*compiled.positiontup) if compiled.positiontup else None
    return str(compiled), order, converters


def insert_for(dialect: str, table: Table) -> sqlite.Insert | postgresql.Insert:
    return sqlite.insert(table) if dialect == "sqlite" else postgresql.insert(table)


@cache
def _upsert(dialect: str, table: Table, columns: tuple[str, ...]) -> Insert:
    statement = insert_for(dialect, table)
    changed = {name: statement.excluded[name] for name in columns if not table.c[name].primary_key}
    return statement.on_conflict_do_update(index_elements=list(table.primary_key), set_=changed)


def count_columns(counts: Counts) -> Row:
    return {
        "nb_row": counts.rows + counts.deletes + counts.errors,
        "nb_ins": counts.inserts,
        "nb_upd": counts.updates,
        "nb_del": counts.deletes,
        "nb_err": counts.errors,
    }


def counts_of(row: Any) -> Counts:
    return Counts(row.nb_ins or 0, row.nb_upd or 0, row.nb_del or 0, row.nb_err or 0)
