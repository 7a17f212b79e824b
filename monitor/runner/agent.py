"""The daemon: starts scheduled plans, runs queued sessions, and keeps the journal tidy."""

import logging
import threading
from collections.abc import Callable, Sequence
from contextlib import ExitStack

from monitor.clock import HOUR
from monitor.database import explain
from monitor.errors import InvalidFiles
from monitor.repository.codes import status_word
from monitor.runner.definitions.loader import definition_files, load_catalog
from monitor.runner.journal.purge import purge
from monitor.runner.records import Result, cause_of
from monitor.runner.runner import Runner
from monitor.runner.runtime import Runtime
from monitor.runner.schedules import Due, Timetable

log = logging.getLogger(__name__)

_TICK_SECONDS = 0.2


class Agent:
    def __init__(self, runner: Runner, queues: Sequence[str] = ()) -> None:
        """`queues` are the logical agents that it stands for in a cluster; by default all."""
        self._runner, self._queues = runner, queues
        self._timetable = Timetable(runner.journal, runner.settings.context)
        self._reloading = threading.Lock()
        self._runs: list[threading.Thread] = []
        self._last_done: dict[Callable[[], object], float] = {}
        self._files = self._look_at_files()
        self._timetabled = runner.catalog = load_catalog(runner.config)
        self._timetable.use(runner.catalog)

    def serve(self, leaving: threading.Event) -> None:
        """Works until `leaving` is set, and then until the loads in hand have finished."""
        with ExitStack() as stack:
            if self._runner.settings.cluster:
                from monitor.runner.cluster import taking_sessions

                stack.enter_context(
                    taking_sessions(self._runner, self._queues, self._fresh_runtime)
                )
            log.info("The agent is up, with %d schedule(s).", len(self._timetable))
            while not leaving.is_set():
                self.tick()
                leaving.wait(_TICK_SECONDS)
            log.info("Leaving, once the running loads have finished. Signal again to stop them.")
            self.wait()

    def tick(self) -> None:
        chores: list[tuple[Callable[[], object], float]] = [
            (self._reload, 1),
            (self._runner.clear_dead, 5),
            (self._start_due, 0),
            (self._purge, HOUR),
        ]
        for chore, interval in chores:
            now = self._runner.journal.clock()
            if abs(now - self._last_done.get(chore, 0)) >= interval:
                self._last_done[chore] = now
                _logging_errors(chore)

    def wait(self) -> None:
        """Until the runs that it has started have ended."""
        for thread in self._runs:
            thread.join()

    def _start_due(self) -> None:
        if self._timetabled is not (catalog := self._runner.catalog):
            self._timetable.use(catalog)
            self._timetabled = catalog
        self._runs = [thread for thread in self._runs if thread.is_alive()]
        for due in self._timetable.due():
            _logging_errors(self._start, due)

    def _start(self, due: Due) -> None:
        name = due.plan.name
        if not (launched := self._runner.launch(due.plan, due.start, due.claim)):
            return

        def run() -> None:
            _report(
                name,
                launched(lambda n: log.info("%s (%d) started, due %s.", name, n, due.start.due)),
            )

        self._runs.append(threading.Thread(target=_logging_errors, args=[run], name=name))
        self._runs[-1].start()

    def _purge(self) -> None:
        purge(self._runner.journal, self._runner.settings.keep)

    def _fresh_runtime(self) -> Runtime:
        """A scenario that was mended a moment ago must take effect in the restart that follows."""
        _logging_errors(self._reload)
        return self._runner.runtime

    def _reload(self) -> None:
        with self._reloading:
            if (files := self._look_at_files()) == self._files:
                return
            self._files = files
            try:
                self._runner.catalog = load_catalog(self._runner.config)
                log.info("The definitions have been reloaded.")
            except InvalidFiles as error:
                log.error("The last good definitions stay in use, because:\n%s", error)

    def _look_at_files(self) -> list[tuple[object, ...]]:
        files = (
            (path, path.stat()) for path in definition_files(self._runner.config) if path.exists()
        )
        return [(path, stat.st_mtime_ns, stat.st_size) for path, stat in files]


def _report(name: str, result: Result) -> None:
    level = logging.ERROR if result.message else logging.INFO
    cause = cause_of(result.message).partition("\n")[0]
    log.log(level, "%s (%d) ended: %s. %s", name, result.id, status_word(result.status), cause)


def _logging_errors(work: Callable[..., object], *arguments: object) -> None:
    """An agent outlives whatever goes wrong, such as a database that is down for a while."""
    try:
        work(*arguments)
    except Exception as error:
        log.error("%s", explain(error))
