"""Asks whichever process has a run or session in hand to stop it."""

from sqlalchemy import Connection, select

from monitor.common.codes import Status
from monitor.runner.cancellation import Stop
from monitor.runner.journal import tables
from monitor.runner.journal.sessions import abandon_session, read_session
from monitor.runner.journal.store import Journal, put


def request_stop(journal: Journal, ticket: int, stop: Stop) -> None:
    """A ticket names one attempt, so that a late request cannot hit a restart."""
    with journal.writing() as connection:
        row = {"ticket": ticket, "immediate": stop.immediate, "cause": stop.cause}
        put(connection, tables.stop_request, row)


def stop_session(journal: Journal, number: int, stop: Stop) -> int | None:
    """Ends a queued session, or requests the stop of a started one and gives its ticket."""
    row = read_session(journal, number)
    if row and row.sess_status == Status.QUEUED:
        with journal.writing() as connection:
            if abandon_session(journal, connection, row, stop.cause):
                return None
        row = read_session(journal, number)
    if row is None or row.sess_end:
        return None
    request_stop(journal, row.lw_ticket, stop)
    return int(row.lw_ticket)


def is_pending(connection: Connection, ticket: int) -> bool:
    """The process deletes a request as it acts on it."""
    requests = tables.stop_request.c
    return connection.scalar(select(requests.ticket).where(requests.ticket == ticket)) is not None
