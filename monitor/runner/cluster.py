"""Sessions on many machines, through Procrastinate's queues in the repository's own PostgreSQL.

A job only names a queued session. The journal decides who runs it, so a job that is delivered
twice never runs a session twice.
"""

import asyncio
import logging
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from monitor.common.database import explain
from monitor.common.errors import LoadwatchError, UsageError
from monitor.common.interval import Interval
from monitor.runner.cancellation import CancelScope, Stop
from monitor.runner.engine.executors import SessionJob
from monitor.runner.engine.recovery import SILENT_SECONDS
from monitor.runner.engine.resuming import fingerprint_for
from monitor.runner.engine.runtime import Runtime
from monitor.runner.engine.session import Session
from monitor.runner.journal.queue import prepare_queue
from monitor.runner.journal.records import RunResult, SessionRequest
from monitor.runner.journal.session_log import Disowned, JournalFailed
from monitor.runner.journal.sessions import (
    SessionHandle,
    claim_session,
    session_result,
    unfinished_sessions,
)
from monitor.runner.journal.stops import stop_session
from monitor.runner.journal.store import Journal, login_options

try:
    import procrastinate
except ImportError:
    raise UsageError(
        '`runner.cluster` needs the "cluster" extra. Install Loadwatch with it.'
    ) from None

log = logging.getLogger(__name__)

_TASK = "loadwatch.session"
_MOST_QUEUED = 1000
"""Of one run. The rest wait in its own process, in the same order."""
_LOOK_SECONDS = 0.02
_CLEAR_SECONDS = 2


class QueueExecutor:
    """The executor that queues a run's sessions, and follows them in the journal."""

    def __init__(self, runtime: Runtime, limit: int | None) -> None:
        self.slots = limit or _MOST_QUEUED
        self._runtime, self._journal = runtime, runtime.journal
        _prepare(runtime.journal)
        self._app = procrastinate.App(connector=procrastinate.SyncPsycopgConnector())
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="queueing")
        self._awaited: dict[int, asyncio.Event] = {}
        self._poller: asyncio.Task[None] | None = None

    async def run(self, job: SessionJob, cancel_scope: CancelScope) -> RunResult:
        handle = await asyncio.wrap_future(self._thread.submit(self._queue, job))
        ended = self._awaited[handle.number] = asyncio.Event()
        if self._poller is None or self._poller.done():
            self._poller = asyncio.create_task(self._follow(handle.request.run.id))

        def pass_on(stop: Stop) -> None:
            self._thread.submit(stop_session, self._journal, handle.number, stop)

        with cancel_scope.listening(pass_on):
            await ended.wait()
        return session_result(self._journal, handle.number, job.link)

    def close(self) -> None:
        self._thread.shutdown()

    def _queue(self, job: SessionJob) -> SessionHandle:
        request = job.work.request if isinstance(job.work, SessionHandle) else job.work
        if withheld := request.variables.withheld:
            raise LoadwatchError(
                f"The secret {withheld[0]} cannot be sent to an agent. Let the variable's `env` "
                "supply it there."
            )
        request = replace(request, definitions=fingerprint_for(self._runtime, request))
        work = (
            replace(job.work, request=request) if isinstance(job.work, SessionHandle) else request
        )
        handle = replace(job, work=work).open(self._runtime, None)
        try:
            with self._journal.writing() as connection:
                self._app.configure_task(
                    _TASK,
                    queue=request.agent,
                    priority=request.priority,
                    connection=connection.connection.driver_connection,
                ).defer(number=handle.number)
        except Exception as error:
            log.debug("Queueing failed.", exc_info=True)
            stop_session(self._journal, handle.number, Stop(f"Cannot queue it: {explain(error)}"))
        return handle

    async def _follow(self, root: int | None) -> None:
        clearing = Interval.started(_CLEAR_SECONDS)

        def unfinished() -> set[int]:
            if clearing.restart_if_due():
                self._runtime.clear_dead()
            return unfinished_sessions(self._journal, root)

        quiet_since = time.monotonic()
        while awaited := set(self._awaited):
            try:
                for number in awaited - await asyncio.to_thread(unfinished):
                    self._awaited.pop(number).set()
                    quiet_since = time.monotonic()
            except Exception as error:
                log.warning("Cannot see the queued sessions: %s", explain(error))
                log.debug("Following the sessions failed.", exc_info=True)
            # Short sessions are followed closely, and a long one at most a second late.
            await asyncio.sleep(min(1, _LOOK_SECONDS + (time.monotonic() - quiet_since) / 100))


@contextmanager
def taking_sessions(
    runtimes: Callable[[], Sequence[Runtime]],
    queues: Sequence[str],
    limit: int,
    cancel_scope: CancelScope,
) -> Iterator[None]:
    """Runs queued sessions in the background. Leaving waits for those in hand.

    `runtimes` gives the definitions that this agent has had lately, the newest first.
    """
    journal = runtimes()[0].journal
    _prepare(journal)
    logging.getLogger("procrastinate").setLevel(logging.WARNING)
    url = journal.repository.login_url.set(drivername="postgresql")
    login: dict[str, Any] = {
        **url.translate_connect_args(database="dbname", username="user"),
        **url.query,
        **login_options(journal.repository),
    }
    app = procrastinate.App(
        connector=procrastinate.PsycopgConnector(kwargs=login, min_size=1, max_size=4)
    )
    pool = ThreadPoolExecutor(limit, thread_name_prefix="session")
    leaving = threading.Event()
    only: Any = {"queues": list(queues)} if queues else {}

    def run_session(number: int) -> None:
        known = runtimes()
        if handle := claim_session(journal, number, known[0].worker.id):
            # A run keeps the definitions that it began with. Without them, the session fails.
            runtime = next((one for one in known if _fits(one, handle.request)), known[0])
            try:
                Session(runtime, handle, {}, is_waiting=True).run(cancel_scope)
            except (Disowned, JournalFailed) as error:
                log.error("Session %d: %s", number, explain(error.__cause__ or error))

    @app.task(name=_TASK, retry=procrastinate.RetryStrategy(wait=5))
    async def take(number: int) -> None:
        await asyncio.wrap_future(pool.submit(run_session, number))

    async def work() -> None:
        async with app.open_async():
            worker = asyncio.create_task(
                app.run_worker_async(
                    concurrency=limit,
                    fetch_job_polling_interval=0.25,
                    delete_jobs="successful",
                    install_signal_handlers=False,
                    stalled_worker_timeout=SILENT_SECONDS,
                    **only,
                )
            )
            try:
                while not worker.done() and not await asyncio.to_thread(leaving.wait, 5):
                    # An agent may have died between taking a job and claiming its session.
                    for job in await app.job_manager.get_stalled_jobs(
                        seconds_since_heartbeat=SILENT_SECONDS
                    ):
                        await app.job_manager.retry_job(job)
            finally:
                worker.cancel()
                with suppress(asyncio.CancelledError):
                    await worker

    def keep_working() -> None:
        while not leaving.is_set():
            try:
                asyncio.run(work())
            except Exception as error:
                log.error("Cannot take queued sessions: %s", explain(error))
                log.debug("The queue's worker failed.", exc_info=True)
                leaving.wait(1)

    thread = threading.Thread(target=keep_working, name="queues")
    thread.start()
    try:
        yield
    finally:
        leaving.set()
        thread.join()
        pool.shutdown()


def _fits(runtime: Runtime, request: SessionRequest) -> bool:
    try:
        return fingerprint_for(runtime, request) == request.definitions
    except UsageError:
        return False


def _prepare(journal: Journal) -> None:
    if journal.engine.name != "postgresql":
        raise UsageError("`runner.cluster` needs a repository on PostgreSQL.")
    manager = procrastinate.schema.SchemaManager
    prepare_queue(journal, manager.get_schema(), Path(manager.get_migrations_path()))
