"""What differs between databases: read-only access, deadlines and the meaning of errors."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from math import ceil
from typing import Any

from sqlalchemy import Connection, Engine, NullPool, event
from sqlalchemy.exc import DBAPIError

from monitor.database import engine_for
from monitor.settings.databases import Repository

PROGRAM = "loadwatch"

# In order: Oracle, PostgreSQL, MySQL and MariaDB, SQL Server, SQLite.
_NOT_READABLE = re.compile(
    r"ORA-0(?:0942|0904|0980|1031)|ORA-41900"
    r"|^(?:42P01|42501|42703|3F000) "
    r"|\((?:1146|1142|1143|1054|1049|1044),"
    r"|\((?:207|208|229|230)[,)]"
    r"|no such (?:table|column)"
)
_LOGIN_REJECTED = re.compile(
    r"ORA-(?:01017|01045|28000|28001)"
    r"|authentication failed|no password supplied|^28P01 "
    r"|\((?:1045|1698|4151),"
    r"|\(1845[26][,)]|Login failed for user"
)


def reading_engine(settings: Repository, timeout: float) -> Engine:
    """An engine that holds no transaction open, and gives up on any call after `timeout`."""
    url, login = settings.login_url, ceil(settings.timeout)
    arguments: dict[str, Any] = {}
    match url.get_driver_name():
        case "pysqlite" if settings.file:
            url = url.set(database=settings.file.as_uri(), query={"mode": "ro", "uri": "true"})
            arguments = {"timeout": login}
        case "psycopg":
            ours = (
                f"-c statement_timeout={ceil(timeout * 1000)} -c default_transaction_read_only=on"
            )
            arguments = {
                "application_name": PROGRAM,
                "connect_timeout": login,
                "options": f"{url.query.get('options', '')} {ours}",
            }
        case "pymysql":
            arguments = {
                "program_name": PROGRAM,
                "connect_timeout": login,
                "read_timeout": timeout,
                "write_timeout": timeout,
                "init_command": "set session transaction read only",
            }
        case "oracledb":
            arguments = {"program": PROGRAM, "tcp_connect_timeout": login}
        case "pymssql":
            arguments = {"appname": PROGRAM, "login_timeout": login, "timeout": ceil(timeout)}
    engine = engine_for(
        url, connect_args=arguments, isolation_level="AUTOCOMMIT", poolclass=NullPool
    )

    @event.listens_for(engine, "connect")
    def configure(connection: Any, _record: Any) -> None:
        match engine.driver:
            case "pysqlite":
                # One damaged character must not make a whole row unreadable.
                connection.text_factory = lambda data: data.decode(errors="replace")
            case "oracledb":
                connection.call_timeout = ceil(timeout * 1000)

    return engine


def is_not_readable(error: DBAPIError) -> bool:
    """The table or column does not exist, or is not granted."""
    return bool(_NOT_READABLE.search(_coded(error)))


def is_login_rejected(error: DBAPIError) -> bool:
    return bool(_LOGIN_REJECTED.search(_coded(error)))


def _coded(error: DBAPIError) -> str:
    return f"{getattr(error.orig, 'sqlstate', '')} {error.orig}"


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
