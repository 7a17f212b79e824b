"""The arguments with which every part of Loadwatch connects to a database, for each driver."""

from collections.abc import Mapping
from math import ceil
from typing import Any

from sqlalchemy import URL

from monitor.common.clock import MINUTE

PROGRAM = "loadwatch"

# An Oracle cluster's single name (SCAN) usually has three.
_ADDRESSES_OF_A_SCAN = 3


def connect_arguments(
    url: URL,
    *,
    login_timeout: float,
    call_timeout: float | None = None,
    read_only: bool = False,
    application_name: str = PROGRAM,
    parameters: Mapping[str, object] | None = None,
) -> dict[str, Any]:
    """Arguments for the driver's `connect`. An option that the address sets keeps its value.

    `login_timeout` is, on SQLite, the wait for a lock. `call_timeout` limits the wait for an
    answer, where the driver takes that as an argument. `application_name` and `parameters`
    (run-time parameters) are for PostgreSQL only.
    """
    login = ceil(login_timeout)
    arguments: dict[str, Any] = {}
    required: dict[str, Any] = {}
    match url.get_driver_name():
        case "pysqlite":
            arguments = {"timeout": login}
        case "psycopg":
            arguments = {"connect_timeout": login, "keepalives_idle": MINUTE}
            if call_timeout:
                arguments["tcp_user_timeout"] = ceil(call_timeout * 1000)
            required = {"application_name": application_name, "client_encoding": "utf8"}
            access = {"default_transaction_read_only": "on"} if read_only else {}
            # A pooler may refuse `options`, so none is sent unless one is needed.
            if options := _postgres_options(url, {**(parameters or {}), **access}):
                required["options"] = options
        case "pymysql":
            arguments = {"program_name": PROGRAM, "connect_timeout": login}
            if call_timeout:
                arguments |= {"read_timeout": call_timeout, "write_timeout": call_timeout}
            if read_only:
                required = {"init_command": "set session transaction read only"}
        case "oracledb":
            # The driver gives this much to each IP address of a name in turn.
            each = login_timeout / _ADDRESSES_OF_A_SCAN
            arguments = {"program": PROGRAM, "tcp_connect_timeout": each, "expire_time": 1}
        case "pymssql":
            arguments = {"appname": PROGRAM, "login_timeout": login}
            if call_timeout:
                arguments["timeout"] = ceil(call_timeout)
        case "pyodbc":
            arguments = {"APP": PROGRAM, "timeout": login}
    return {name: value for name, value in arguments.items() if name not in url.query} | required


def _postgres_options(url: URL, parameters: Mapping[str, object]) -> str:
    ours = (f"-c {name}=" + str(value).replace(" ", "\\ ") for name, value in parameters.items())
    return " ".join([*url.normalized_query.get("options", ()), *ours])
