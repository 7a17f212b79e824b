"""The rejected logins of each account, as marks that belong to no repository."""

from collections.abc import Mapping
from typing import Any

from sqlalchemy import Connection, delete

from monitor.watcher.state.store import read_mark, write_mark
from monitor.watcher.state.tables import marks


def load_rejections(connection: Connection, account: str) -> dict[str, Any]:
    """By the tag of the password that was rejected."""
    return read_mark(connection, "", f"login:{account}") or {}


def save_rejections(connection: Connection, account: str, by_password: Mapping[str, Any]) -> None:
    if by_password:
        write_mark(connection, "", f"login:{account}", by_password)
    else:
        is_mark = (marks.c.repository == "") & (marks.c.name == f"login:{account}")
        connection.execute(delete(marks).where(is_mark))
