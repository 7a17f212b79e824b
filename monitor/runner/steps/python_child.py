"""The subprocess of a `python` step. To start quickly, it imports ours only for a connection."""

import base64
import json
import os
import pickle
import pkgutil
import sys
from collections.abc import AsyncGenerator, Coroutine, Generator, Mapping
from pathlib import Path
from typing import Any

ARGUMENTS = "LOADWATCH_ARGUMENTS"
GO_AHEAD = b"commit\n"

_ABORTED = 3  # libpq's PQTRANS_INERROR.
_ROLLED_BACK: set[str] = set()
"""The connections whose last transaction was rolled back."""


def main() -> None:
    arguments, logins = pickle.loads(base64.b64decode(os.environ.pop(ARGUMENTS)))
    opened: dict[str, Any] = {}
    for key, (name, database, worker_id) in logins.items():
        if name not in opened:
            opened[name] = _connect(name, database, worker_id)
        arguments[key] = opened[name]
    # The runner answers on standard input, which the function must find empty.
    with os.fdopen(os.dup(0), "rb") as answers:
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        sys.path.insert(0, str(Path.cwd()))
        _report_result(_call(sys.argv[1], arguments))
        for name, connection in opened.items():
            _require_its_work(name, connection)
        if opened:
            _report("commit")
            if answers.readline() != GO_AHEAD:
                sys.exit("The runner did not allow the commit.")
    for connection in opened.values():
        if not connection.closed:
            connection.commit()
        connection.close()


def _connect(name: str, database: Any, worker_id: str) -> Any:
    from sqlalchemy import event

    from monitor.runner.connections import step_engine
    from monitor.runner.orphans import can_end_connections, connection_number

    connection = step_engine(name, database, worker_id).connect()
    if connection.dialect.name == "sqlite":  # There the steps' engine leaves BEGIN to its user.
        event.listen(connection, "begin", lambda _: connection.exec_driver_sql("begin"))
    if can_end_connections(connection.dialect.name):
        _report("connected", str(connection_number(connection)), name)
        connection.rollback()
    event.listen(connection, "rollback", lambda _: _ROLLED_BACK.add(name))
    event.listen(connection, "commit", lambda _: _ROLLED_BACK.discard(name))
    connection.begin()  # Otherwise pandas and the like would commit their own writes.
    return connection


def _require_its_work(name: str, connection: Any) -> None:
    """In these cases a commit would succeed, and store nothing."""
    if connection.closed and name in _ROLLED_BACK:
        sys.exit(f"It closed the connection {name}, which undid its work. Leave it open.")
    if connection.closed or connection.dialect.name != "postgresql":
        return
    if connection.connection.driver_connection.info.transaction_status == _ABORTED:
        sys.exit(
            f"It caught the error of a statement on {name}, and PostgreSQL has undone its work. "
            "Run such a statement inside `begin_nested()`."
        )


def _call(function: str, arguments: Mapping[str, Any]) -> Any:
    result = pkgutil.resolve_name(function)(**arguments)
    if isinstance(result, Coroutine):
        import asyncio

        result = asyncio.run(result)
    if isinstance(result, Generator | AsyncGenerator):
        sys.exit("It is a generator, so calling it does no work. Name a plain function.")
    return result


def _report_result(result: Any) -> None:
    if isinstance(result, Mapping):
        _report(*(f"{name}={count}" for name, count in result.items() if name != "variables"))
        if variables := result.get("variables"):
            _report("variables", json.dumps(dict(variables), default=str))


def _report(*words: str) -> None:
    print("\n::loadwatch", *words, file=sys.__stdout__, flush=True)


if __name__ == "__main__":
    main()
