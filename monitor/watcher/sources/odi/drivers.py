"""What differs between databases: read-only access, deadlines and the meaning of errors."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from math import ceil
from typing import Any

from sqlalchemy import Connection, Dialect, Engine, NullPool, event, quoted_name
from sqlalchemy.exc import DBAPIError

from monitor.common.connecting import connect_arguments
from monitor.common.database import engine_for, sqlstate
from monitor.common.settings.databases import Repository
from monitor.common.timeouts import limit_silence

_FOLDS: dict[str, Callable[[str], str]] = {"oracle": str.upper, "postgresql": str.lower}

# In order: Oracle, PostgreSQL, MySQL and MariaDB, SQL Server, SQLite.
_NOT_READABLE = re.compile(
    r"ORA-0(?:0942|0904|0980|1031|1775|4063)|ORA-41900"
    r"|^(?:42P01|42501|42703|3F000) "
    r"|\((?:1146|1142|1143|1054|1049|1044),"
    r"|\((?:207|208|229|230)[,)]"
    r"|no such (?:table|column)"
)
_LOGIN_REJECTED = re.compile(
    r"ORA-(?:01017|01045|28000|28001)"
    r"|authentication failed|no password supplied|^28P01 "
    r"|\((?:1045|1698|4151),"
    r"|\(184(?:52|56|70|86|87|88)[,)]"
)
# SQL Server also calls it a failed login while the database is still starting.
_NOT_YET_OPEN = re.compile(r"Cannot open database|\(4060[,)]")
_REMEDIES = {
    r"DPY-30(?:01|10|15)": "This server needs `thick_mode=true` in the address.",
    r"DPI-1050": "Use Oracle Instant Client 19 or later.",
    r"ORA-12505|DPY-6003": "For a service, not a SID, end the address in /?service_name=NAME.",
}


def reading_engine(settings: Repository, timeout: float) -> Engine:
    """An engine that holds no transaction open, and gives up on any call after `timeout`."""
    url = settings.login_url
    if settings.file:
        url = url.set(database=settings.file.as_uri(), query={"mode": "ro", "uri": "true"})
    arguments = connect_arguments(
        url,
        login_timeout=settings.timeout,
        call_timeout=timeout,
        read_only=True,
        parameters={"statement_timeout": ceil(timeout * 1000), "DateStyle": "ISO"},
    )
    engine = engine_for(
        url, connect_args=arguments, isolation_level="AUTOCOMMIT", poolclass=NullPool
    )

    if engine.driver == "psycopg":
        limit_silence(engine, timeout + 1)

    @event.listens_for(engine, "connect")
    def configure(connection: Any, _record: Any) -> None:
        match engine.driver:
            case "pysqlite":
                # One damaged character must not make a whole row unreadable.
                connection.text_factory = lambda data: data.decode(errors="replace")
            case "psycopg":
                _read_odd_dates_as_null(connection)
            case "oracledb":
                connection.call_timeout = ceil(timeout * 1000)
            case "pyodbc":
                connection.timeout = ceil(timeout)
        # The server must give up too, or abandoned queries would queue behind a lock.
        match engine.name:
            case "mssql":
                # In a deadlock, we are the one to lose, not ODI's agent.
                limits = f"SET LOCK_TIMEOUT {ceil(timeout * 1000)}; SET DEADLOCK_PRIORITY LOW"
                connection.cursor().execute(limits)
            case "mysql" | "mariadb":
                connection.cursor().execute(f"set session lock_wait_timeout = {ceil(timeout)}")

    return engine


def _read_odd_dates_as_null(connection: Any) -> None:
    """PostgreSQL has dates, such as `infinity`, on which psycopg would refuse the whole result."""
    from psycopg.adapt import Loader

    class Lenient(Loader):
        def load(self, data: Any) -> datetime | None:
            try:
                return datetime.fromisoformat(str(data, "ascii"))
            except ValueError:
                return None

    for kind in ("timestamp", "timestamptz"):
        connection.adapters.register_loader(kind, Lenient)


def schema_in_sql(settings: Repository, dialect: Dialect) -> str:
    """`schema` as a statement must spell it."""
    preparer = dialect.identifier_preparer
    return ".".join(
        preparer.quote_identifier(_as_stored(name, is_exact, dialect))
        if is_exact or name.lower() in preparer.reserved_words
        else name
        for name, is_exact in settings.schema_parts
    )


def names_in_catalogue(
    settings: Repository, table: str, dialect: Dialect
) -> tuple[str, str | None]:
    """A table and `schema`, as SQLAlchemy's inspector wants them."""
    schema = ".".join(_as_stored(*part, dialect) for part in settings.schema_parts)
    # Oracle's inspector reads a lower-case name as upper case, unless it is marked as quoted.
    marked = quoted_name(schema, quote=True) if dialect.name == "oracle" else schema
    return table.lower() if dialect.name in _FOLDS else table, marked or None


def _as_stored(name: str, is_exact: bool, dialect: Dialect) -> str:
    return name if is_exact else _FOLDS.get(dialect.name, str)(name)


def remedy(text: str) -> str:
    """An error's text, followed by what to do about it where that is known."""
    return " ".join(
        [text, *(advice for code, advice in _REMEDIES.items() if re.search(code, text))]
    )


def is_not_readable(error: DBAPIError) -> bool:
    """The table or column does not exist, or is not granted."""
    return bool(_NOT_READABLE.search(_coded(error)))


def is_login_rejected(error: DBAPIError) -> bool:
    text = _coded(error)
    return bool(_LOGIN_REJECTED.search(text)) and not _NOT_YET_OPEN.search(text)


def _coded(error: DBAPIError) -> str:
    return f"{sqlstate(error)} {error.orig}"


@contextmanager
def streaming(connection: Connection) -> Iterator[None]:
    """PostgreSQL streams a result only inside a transaction."""
    if connection.dialect.name != "postgresql":
        yield
        return
    connection.rollback()
    connection.execution_options(isolation_level="READ COMMITTED")
    with connection.begin():
        yield
    connection.execution_options(isolation_level="AUTOCOMMIT")
