"""Finds and ends the database connections of a dead worker.

PostgreSQL and MariaDB let a statement run on after its client has died, and it may still commit.
"""

import time
from contextlib import closing, suppress
from typing import Any

from sqlalchemy import Connection, Engine, event, text
from sqlalchemy.exc import DBAPIError

from monitor.common.interval import Interval

_MYSQL = ("mysql", "mariadb")
_PATIENCE_SECONDS = 10
_LOOK_SECONDS = 0.05

_TERMINATE_ON_POSTGRESQL = text(
    "select pg_terminate_backend(pid) from pg_stat_activity "
    "where application_name = :label and pid <> pg_backend_pid() and :only in (0, pid)"
)
_FIND_ON_MYSQL = text(
    "select id from information_schema.processlist "
    "where is_used_lock(concat(:label, ' ', id)) = id and id <> connection_id() "
    "and :only in (0, id)"
)


def worker_label(worker_id: str) -> str:
    """Short enough for PostgreSQL's application name, and for a lock's name with a number."""
    return f"loadwatch {worker_id[-40:]}"


def label_connections(engine: Engine, worker_id: str) -> None:
    """MariaDB shows no application name, so each connection holds a lock named after its worker."""

    def take_lock(raw: Any, _record: Any) -> None:
        with closing(raw.cursor()) as cursor:
            statement = "do get_lock(concat(%s, ' ', connection_id()), 0)"
            cursor.execute(statement, (worker_label(worker_id),))

    if engine.name in _MYSQL:
        event.listen(engine, "connect", take_lock)


def can_end_connections(dialect: str) -> bool:
    return dialect in ("postgresql", *_MYSQL)


def connection_number(connection: Connection) -> int:
    """By which `end_connections` can end this one alone."""
    function = "connection_id" if connection.dialect.name in _MYSQL else "pg_backend_pid"
    return int(connection.exec_driver_sql(f"select {function}()").scalar_one())


def end_connections(connection: Connection, worker_id: str, only: int = 0) -> bool:
    """Whether all have gone. A large rollback can outlast the wait."""
    patience = Interval.started(_PATIENCE_SECONDS)
    while _signal(connection, worker_label(worker_id), only):
        if patience.is_due:
            return False
        connection.rollback()  # PostgreSQL shows the same list until the transaction ends.
        time.sleep(_LOOK_SECONDS)
    return True


def _signal(connection: Connection, label: str, only: int) -> bool:
    """Tells the connections to end, and says whether there were any."""
    which = {"label": label, "only": only}
    if connection.dialect.name not in _MYSQL:
        return bool(connection.execute(_TERMINATE_ON_POSTGRESQL, which).all())
    found = connection.scalars(_FIND_ON_MYSQL, which).all()
    for number in found:
        with suppress(DBAPIError):  # It has ended by itself, or the next look finds it again.
            connection.exec_driver_sql(f"kill connection {int(number)}")
    return bool(found)
