"""This process as the journal knows it: its heartbeat, and the stops that are asked of it."""

import logging
import os
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from uuid import uuid4

from sqlalchemy import delete, select

from monitor.common.database import explain
from monitor.runner import subprocesses
from monitor.runner.cancellation import CancelScope, Stop
from monitor.runner.journal import tables
from monitor.runner.journal.store import Journal, put

log = logging.getLogger(__name__)

BEAT_SECONDS = 5
_LOOK_SECONDS = 0.2


class Worker:
    def __init__(self, journal: Journal) -> None:
        self.id = f"{socket.gethostname()}:{os.getpid()}:{uuid4().hex[:8]}"
        self.dropped: set[int] = set()
        """Tickets of work that ended here without its end being journalled."""
        self._journal = journal
        self._held: dict[int, CancelScope] = {}
        self._beat_at = 0.0
        self._leaving = threading.Event()
        self._thread = threading.Thread(target=self._attend, name="heartbeat", daemon=True)

    def start(self) -> None:
        self._beat()
        self._thread.start()

    def close(self) -> None:
        self._leaving.set()
        self._thread.join()
        with self._journal.writing() as connection:
            connection.execute(delete(tables.worker).where(tables.worker.c.worker_id == self.id))

    @contextmanager
    def holding(self, ticket: int, cancel_scope: CancelScope) -> Iterator[None]:
        """Passes stop requests for a run or session on to its cancel scope."""
        self._held[ticket] = cancel_scope
        try:
            yield
        except BaseException:
            self.dropped.add(ticket)
            raise
        finally:
            del self._held[ticket]

    def _attend(self) -> None:
        while not self._leaving.wait(_LOOK_SECONDS):
            try:
                if not 0 <= self._journal.clock() - self._beat_at < BEAT_SECONDS:
                    self._beat()
                if self._held:
                    self._pass_stops_on()
            except Exception as error:
                log.warning("No heartbeat: %s", explain(error))

    def _beat(self) -> None:
        now = self._journal.clock()
        row = {"worker_id": self.id, "machine": subprocesses.machine(), "pid": os.getpid()}
        with self._journal.writing() as connection:
            put(connection, tables.worker, row | {"beat_at": now})
        self._beat_at = now

    def _pass_stops_on(self) -> None:
        requests = tables.stop_request
        with self._journal.reading() as connection:
            rows = connection.execute(select(requests)).all()
        for row in rows:
            if cancel_scope := self._held.get(row.ticket):
                cancel_scope.stop(Stop(row.cause, row.immediate))
                same = (requests.c.ticket == row.ticket) & (requests.c.immediate == row.immediate)
                with self._journal.writing() as connection:
                    connection.execute(delete(requests).where(same))
