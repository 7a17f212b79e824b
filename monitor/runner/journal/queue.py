"""Keeps Procrastinate's tables, which lie beside the journal's, at the installed version."""

from pathlib import Path

from sqlalchemy import Connection, delete, inspect, select

from monitor.common.errors import UsageError
from monitor.common.rows import insert
from monitor.runner.journal import tables
from monitor.runner.journal.store import Journal, lock_numbers

# Format 0001 did not note a migration. It was released with Procrastinate 3.10, whose last is this.
_LAST_IN_FORMAT_0001 = "03.04.00_50_post_add_retry_failed_job_procedure.sql"


def prepare_queue(journal: Journal, schema: str, migrations: Path) -> None:
    """Creates the tables on first use, and later applies the migrations that they lack.

    Procrastinate ships its migrations as SQL files, but does not record which have been applied.
    """
    names = sorted(path.name for path in migrations.glob("*.sql"))
    with journal.writing() as connection:
        lock_numbers(connection)
        applied = connection.scalar(select(tables.queue_version.c.migration))
        if not inspect(connection).has_table("procrastinate_jobs"):
            _run_script(connection, schema)
        elif (last := applied or _LAST_IN_FORMAT_0001) not in names:
            raise UsageError(
                f"The queue's tables are from a newer Procrastinate (migration {last}) than the "
                "one on this machine. Install the same release of Loadwatch on every machine."
            )
        else:
            for name in names[names.index(last) + 1 :]:
                _run_script(connection, (migrations / name).read_text(encoding="utf-8"))
        if applied != names[-1]:
            connection.execute(delete(tables.queue_version))
            insert(connection, tables.queue_version, {"migration": names[-1]})


def _run_script(connection: Connection, script: str) -> None:
    connection.exec_driver_sql(script, execution_options={"no_parameters": True})
