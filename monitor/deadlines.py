"""Deadlines for the database calls that their drivers would let hang for ever."""

import threading
import time
from collections.abc import Callable, Generator
from concurrent.futures import Future, wait
from typing import Any, TypeVar

from sqlalchemy import Connection, Engine, event
from sqlalchemy.exc import OperationalError

T = TypeVar("T")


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
    login.add_done_callback(lambda late: None if late.exception() else late.result().close())
    raise OperationalError(None, None, TimeoutError(f"no answer to the login in {seconds:g} s"))


def limit_silence(engine: Engine, seconds: float) -> None:
    """Have psycopg close a connection on which the server has said nothing for this long.

    `statement_timeout` is the server's to enforce, and a proxy may keep a dead connection alive.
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
