"""Ends in error whatever a dead process left unfinished. Nothing is repeated on its own."""

import logging
import time
from typing import Any

from sqlalchemy import delete, select
from sqlalchemy.exc import DBAPIError

from monitor.common.codes import WORKER_DIED, Status
from monitor.common.database import explain
from monitor.common.timeouts import end_stalled
from monitor.runner import subprocesses
from monitor.runner.cancellation import Stop
from monitor.runner.connections import Databases
from monitor.runner.engine.worker import Worker
from monitor.runner.journal import tables
from monitor.runner.journal.runs import abandon_run
from monitor.runner.journal.sessions import abandon_session
from monitor.runner.journal.stops import request_stop, stop_session
from monitor.runner.journal.store import Journal

log = logging.getLogger(__name__)

SILENT_SECONDS = 45
_SECOND_LOOK_SECONDS = 2

_workers, _session, _run = tables.worker, tables.session, tables.run


def clear_dead(journal: Journal, databases: Databases, own: Worker) -> None:
    end_stalled(journal.engine, tables.metadata.tables, SILENT_SECONDS)
    # Rows first: a worker writes its own row before any other, so none can be missed.
    with journal.reading() as connection:
        owned = select(_session).where(tables.UNFINISHED_SESSION, _session.c.lw_worker.is_not(None))
        sessions = connection.execute(owned).all()
        runs = connection.execute(select(_run).where(tables.UNFINISHED_RUN)).all()
    living, dead = _roll_call(journal, own)

    def is_orphan(row: Any) -> bool:
        if row.lw_worker == own.id:
            return row.lw_ticket in own.dropped
        return row.lw_worker not in living

    def cause(row: Any) -> str:
        return f"{WORKER_DIED}\nIt was {row.lw_worker}."

    # A process that was only paused finds these requests when it wakes.
    for row in filter(is_orphan, sessions):
        _end_leftovers(journal, databases, row, is_own=row.lw_worker == own.id)
        with journal.writing() as connection:
            is_ended = abandon_session(journal, connection, row, cause(row))
        if is_ended:
            log.warning(
                "Session %s (%d) ended in error: its process died.", row.sess_name, row.sess_no
            )
            request_stop(journal, row.lw_ticket, Stop(cause(row)))
    for row in filter(is_orphan, runs):
        with journal.writing() as connection:
            is_ended = abandon_run(journal, connection, row, cause(row))
        if is_ended:
            log.warning(
                "%s (%d) ended in error: its process died.", row.load_plan_name, row.i_lp_inst
            )
            request_stop(journal, row.lw_ticket, Stop(cause(row)))
            stop_sessions_of(journal, row.i_lp_inst, Stop(cause(row)))
    for row in dead:
        unchanged = (_workers.c.worker_id == row.worker_id) & (_workers.c.beat_at == row.beat_at)
        with journal.writing() as connection:
            connection.execute(delete(_workers).where(unchanged))


def stop_sessions_of(journal: Journal, instance: int, stop: Stop) -> None:
    """In a cluster, a run's sessions can outlive the process that coordinated it."""
    query = select(_session.c.sess_no).where(
        tables.UNFINISHED_SESSION, _session.c.lw_root == instance
    )
    with journal.reading() as connection:
        numbers = connection.scalars(query).all()
    for number in numbers:
        stop_session(journal, number, stop)


def _roll_call(journal: Journal, own: Worker) -> tuple[set[str], list[Any]]:
    """The ids of the other workers that are alive, and the rows of the dead."""
    here = subprocesses.machine()

    def look() -> tuple[list[Any], list[Any], list[Any]]:
        with journal.reading() as connection:
            rows = list(connection.execute(select(_workers).where(_workers.c.worker_id != own.id)))
        gone = [row for row in rows if row.machine == here and subprocesses.is_gone(row.pid)]
        limit = journal.clock() - SILENT_SECONDS
        return rows, gone, [row for row in rows if row.beat_at < limit and row not in gone]

    rows, gone, silent = look()
    if silent:
        # After an outage of the database or a jump of the clock, everybody seems silent at first.
        time.sleep(_SECOND_LOOK_SECONDS)
        rows, gone, silent = look()
    dead = gone + silent
    return {row.worker_id for row in rows if row not in dead}, dead


def _end_leftovers(journal: Journal, databases: Databases, session: Any, is_own: bool) -> None:
    """The session keeps its place under a concurrency limit until its work has really stopped."""
    subprocesses.end_processes(session.global_id)
    tasks = tables.task_log.c
    query = select(tasks.def_conn_name).where(
        tasks.sess_no == session.sess_no, tasks.task_status == Status.RUNNING
    )
    with journal.reading() as connection:
        names = [] if is_own else connection.scalars(query).all()
    for name in filter(None, names):
        try:
            databases.end_statements(name, session.context_code, session.lw_worker)
        except DBAPIError as error:
            log.warning("Cannot end a dead session's statement on %s: %s", name, explain(error))
