"""Deadlines for the database calls that their drivers would let hang for ever."""

import threading
import time
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, wait
from typing import Any, TypeVar

from sqlalchemy import Connection, Engine, event, text
from sqlalchemy.exc import OperationalError

T = TypeVar("T")

_END_STALLED = text("""
    select pg_terminate_backend(pid) from pg_stat_activity as other
    where datname = current_database() and usename = session_user and xact_start is not null
      and wait_event_type = 'Client'
      and state_change < clock_timestamp() - make_interval(secs => :seconds)
      and exists (
        select from pg_locks where pid = other.pid and mode <> 'AccessShareLock'
          and relation in (select to_regclass(name) from unnest(cast(:tables as text[])) as name))
""")


def in_thread(name: str, call: Callable[[], T]) -> Future[T]:
    """Unlike an executor's, this thread cannot hold up the end of the process."""
    future: Future[T] = Future()

    def run() -> None:
        try:
            future.set_result(call())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, name=name, daemon=True).start()
    return future


def connect_within(engine: Engine, seconds: float) -> Connection:
    """Oracle's and SQL Server's drivers go on waiting for a listener that accepts and says nothing.

    Such a call cannot be interrupted, so it is left behind in its thread.
    """
    login = in_thread("login", engine.connect)
    wait([login], seconds)
    if login.done():
        return login.result()
    close_when_done(login)
    raise OperationalError(None, None, TimeoutError(f"no answer to the login in {seconds:g} s"))


def close_when_done(login: Future[Any]) -> None:
    """For a login that nobody waits for any more, and that may still succeed."""
    login.add_done_callback(lambda late: None if late.exception() else late.result().close())


def limit_silence(engine: Engine, seconds: float) -> None:
    """Have psycopg close a connection on which the server has said nothing for this long.

    None of the documented options does this. `statement_timeout` is the server's to enforce.
    Keep-alives and `tcp_user_timeout` are satisfied by a proxy, or by the kernel of a frozen
    server. The socket's own timeouts do not apply, as libpq never blocks on it. So this wraps
    psycopg's undocumented `wait`, and pyproject.toml bounds psycopg's version.
    """

    @event.listens_for(engine, "connect", insert=True)
    def watch(connection: Any, _record: Any) -> None:
        # Every exchange passes through `wait`, which resumes its steps ten times a second.
        drive = connection.wait

        def limited(steps: Generator[Any, Any, Any]) -> Generator[Any, Any, Any]:
            heard_at = time.monotonic()
            try:
                wanted = next(steps)
                while True:
                    if ready := (yield wanted):
                        heard_at = time.monotonic()
                    elif time.monotonic() - heard_at > seconds:
                        connection.pgconn.finish()
                        raise connection.OperationalError(f"no answer in {seconds:g} s")
                    wanted = steps.send(ready)
            except StopIteration as end:
                return end.value

        connection.wait = lambda steps, *rest, **named: drive(limited(steps), *rest, **named)


def end_stalled(engine: Engine, tables: Iterable[str], seconds: float) -> None:
    """End our account's transactions that write these tables and whose client has gone silent.

    PostgreSQL keeps the locks of a client that is paused or cut off. Its own timeout for idle
    transactions does not run between the statements of a pipeline, which `executemany` uses.
    """
    if engine.name == "postgresql":
        with engine.connect() as connection:
            connection.execute(_END_STALLED, {"tables": list(tables), "seconds": seconds})
