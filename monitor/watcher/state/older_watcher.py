"""Lets commands work while a watcher of an earlier release still holds a state of format 0001.

That state must not be migrated. So a command gets a migrated copy, and what it changes there is
written back, as far as format 0001 can hold it.
"""

import logging
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, MetaData, Table, func, select, union, update

from monitor.common.database import migrate
from monitor.common.errors import UsageError
from monitor.common.rows import insert
from monitor.common.settings.databases import Database
from monitor.watcher.state.store import MIGRATIONS, VERSION_TABLE, Store
from monitor.watcher.state.tables import UNRESOLVED, acknowledgements, alerts, silences

log = logging.getLogger(__name__)

# The ledger may have tens of millions. Those that an alert is about are copied in any case.
_LATEST_ATTEMPTS = 50_000
_RESTART = "Restart the watcher, which then upgrades its state."


@contextmanager
def open_for_command(settings: Database) -> Iterator[Store]:
    """The state, which is upgraded first if no watcher holds it."""
    with Store(settings) as store:
        if store.is_current:
            yield store
            return
        log.warning("The running watcher is of an earlier release. %s", _RESTART)
        with tempfile.TemporaryDirectory() as folder:
            url = URL.create("sqlite", database=str(Path(folder) / "state.db"))
            copy_settings = settings.model_copy(update={"url": url, "password": None})
            old = _copy(store, copy_settings)
            with Store(copy_settings) as copy:
                before = _editable(copy)
                yield copy
                _write_back(store, old, before, _editable(copy))


def _copy(source: Store, settings: Database) -> MetaData:
    """Gives the tables of format 0001."""
    old = MetaData()
    with Store(settings, prepare=False) as target:
        migrate(target.engine, MIGRATIONS, VERSION_TABLE, "0001")
        with target.editing() as writing, source.snapshot() as reading:
            old.reflect(writing, only=lambda name, _: name not in (VERSION_TABLE, "lease"))
            for table in old.tables.values():
                query = select(table)
                if table.name == "attempts":
                    query = query.where(table.c.id.in_(_wanted_attempts(table, old)))
                for rows in reading.execute(query).mappings().partitions(2000):
                    insert(writing, table, [dict(row) for row in rows])
    return old


def _wanted_attempts(attempts: Table, old: MetaData) -> Any:
    ids = select(attempts.c.id).correlate(None)
    highest = select(func.max(attempts.c.id)).correlate(None).scalar_subquery()
    return union(
        ids.where(attempts.c.id > highest - _LATEST_ATTEMPTS),
        ids.where(UNRESOLVED),
        select(old.tables["findings"].c.attempt_id),
    )


_Rows = dict[str, dict[int, dict[str, Any]]]


def _editable(store: Store) -> _Rows:
    """The rows that commands can change, by table and id."""
    with store.reading() as connection:
        return {
            table.name: {
                row["id"]: dict(row) for row in connection.execute(select(table)).mappings()
            }
            for table in (alerts, acknowledgements, silences)
        }


def _write_back(store: Store, old: MetaData, before: _Rows, after: _Rows) -> None:
    changed = {
        name: [row for id_, row in rows.items() if row != before[name].get(id_)]
        for name, rows in after.items()
    }
    _refuse_what_is_new(changed)
    if not (changed["alerts"] or changed["silences"]):
        return
    with store.editing() as connection:
        for row in changed["alerts"]:
            _update(connection, old.tables["alerts"], row, "acknowledged_at", "acknowledged_by")
        for row in changed["silences"]:
            table = old.tables["silences"]
            if row["id"] in before["silences"]:
                _update(connection, table, row, "ends_at")
            else:
                connection.execute(table.insert(), {name: row[name] for name in table.c.keys()})  # noqa: SIM118
        notices = old.tables["notices"]
        held = notices.c.mail_id.is_(None), notices.c.waived.is_(None), notices.c.due_at > 0
        connection.execute(update(notices).where(*held).values(due_at=0))


def _refuse_what_is_new(changed: dict[str, list[dict[str, Any]]]) -> None:
    for table, column, what in (
        ("alerts", "closed_by", "close an alert"),
        ("acknowledgements", "comment", "keep a comment"),
        ("silences", "severities", "silence by severity"),
    ):
        if any(row[column] for row in changed[table]):
            raise UsageError(f"The running watcher is too old to {what}. {_RESTART}")
    if changed["acknowledgements"] and not changed["alerts"]:
        raise UsageError(f"The running watcher is too old to keep a second name. {_RESTART}")


def _update(connection: Connection, table: Table, row: dict[str, Any], *columns: str) -> None:
    this = update(table).where(table.c.id == row["id"])
    connection.execute(this.values({name: row[name] for name in columns}))
