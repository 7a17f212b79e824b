"""Reads start-up variables, which tell one piece of a job's work from another."""

from collections import defaultdict
from collections.abc import Collection

from monitor.watcher.records import RUN, SESSION, Attempt, variables_key
from monitor.watcher.sources.odi.reader import Reader
from monitor.watcher.sources.odi.rows import text


def add_variables(reader: Reader, attempts: Collection[Attempt]) -> None:
    """Fill in `variables` and `variables_key`. Where they cannot be read, both are left alone."""
    if "STARTUP_VARIABLES" not in reader.layout.get("SNP_SESSION", ()):
        attempts = [attempt for attempt in attempts if attempt.kind == RUN]
    found = {
        SESSION: _of_sessions(reader, {a.number for a in attempts if a.kind == SESSION}),
        RUN: _of_instances(reader, {a.number for a in attempts if a.kind == RUN}),
    }
    for attempt in attempts:
        attempt.variables = found[attempt.kind].get(attempt.number)
        attempt.variables_key = variables_key(attempt.variables) if attempt.variables else None


def _of_sessions(reader: Reader, numbers: Collection[int]) -> dict[int, str | None]:
    rows = reader.rows_for("session_variables", numbers)
    return {int(row.row_no): text(row.startup_text) for row in rows}


def _of_instances(reader: Reader, numbers: Collection[int]) -> dict[int, str | None]:
    by_instance = defaultdict(list)
    for row in reader.rows_for("instance_variables", numbers):
        by_instance[int(row.instance_no)].append(row)
    found: dict[int, str | None] = {}
    for instance, rows in by_instance.items():
        # The runner marks those that were given, as opposed to refreshed by the root step.
        given = [row for row in rows if row.is_startup] or rows
        found[instance] = "\n".join(f"{text(r.var_name)}={text(r.var_value) or ''}" for r in given)
    return found
