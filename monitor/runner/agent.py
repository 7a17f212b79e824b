"""The daemon: starts scheduled plans, runs queued sessions, and keeps the journal tidy."""

import logging
import threading
from collections.abc import Callable, Sequence
from contextlib import ExitStack

from monitor.common.clock import HOUR
from monitor.common.codes import status_word
from monitor.common.database import explain
from monitor.common.errors import InvalidFiles
from monitor.runner.definitions.loader import definition_files, load_catalog
from monitor.runner.engine.runtime import Runtime
from monitor.runner.journal.purge import purge
from monitor.runner.journal.records import RunResult, cause_of
from monitor.runner.runner import Runner
from monitor.runner.schedules import DueRun, Timetable

log = logging.getLogger(__name__)

_TICK_SECONDS = 0.2
# What a rejected edit lacks may be a file that it names, such as SQL, which is not watched.
_RETRY_SECONDS = 10

_NOT_LOADED = "The edited definitions were not loaded"
_NOT_STARTED = "Scheduled plans cannot be started"


class Agent:
    def __init__(self, runner: Runner, queues: Sequence[str] = ()) -> None:
        """`queues` are the logical agents that it stands for in a cluster; by default all."""
        self._runner, self._queues = runner, queues
        self.troubles: dict[str, str] = {}
        """By title, what keeps loads from running as they are written. No journal shows these."""
        self._timetable = Timetable(runner.journal, runner.settings.context)
        self._reloading = threading.Lock()
        self._runs: list[threading.Thread] = []
        self._last_done: dict[Callable[[], object], float] = {}
        self._files, self._tried_at = self._look_at_files(), 0.0
        self._timetabled = runner.catalog = load_catalog(runner.config)
        self._timetable.use(runner.catalog)

    def serve(self, leaving: threading.Event) -> None:
        """Works until `leaving` is set, and then until the loads in hand have finished."""
        with ExitStack() as stack:
            if self._runner.settings.cluster:
                from monitor.runner.cluster import taking_sessions

                stack.enter_context(
                    taking_sessions(
                        self._fresh_runtime,
                        self._queues,
                        self._runner.settings.max_sessions,
                        self._runner.cancel_scope,
                    )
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
        self._runs = [thread for thread in self._runs if thread.is_alive()]
        faults = []
        try:
            if self._timetabled is not (catalog := self._runner.catalog):
                self._timetable.use(catalog)
                self._timetabled = catalog
            dues = list(self._timetable.due())
        except Exception as error:
            dues, faults = [], [explain(error)]
        for due in dues:
            try:
                self._start(due)
            except Exception as error:
                faults.append(f"{due.plan.name}: {explain(error)}")
        self._note(_NOT_STARTED, "\n".join(faults))

    def _start(self, due: DueRun) -> None:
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
            now = self._runner.journal.clock()
            retries = _NOT_LOADED in self.troubles and abs(now - self._tried_at) >= _RETRY_SECONDS
            try:
                if (files := self._look_at_files()) == self._files and not retries:
                    return
                self._files, self._tried_at = files, now
                self._runner.catalog = load_catalog(self._runner.config)
            except (InvalidFiles, OSError) as error:
                self._note(_NOT_LOADED, f"The last good ones stay in use.\n{error}")
            else:
                self._note(_NOT_LOADED, "")
                log.info("The definitions have been reloaded.")

    def _note(self, title: str, text: str) -> None:
        """An empty text ends the trouble."""
        if not text:
            self.troubles.pop(title, None)
        elif self.troubles.get(title) != text:
            self.troubles[title] = text
            log.error("%s. %s", title, text)

    def _look_at_files(self) -> list[tuple[object, ...]]:
        files = (
            (path, path.stat()) for path in definition_files(self._runner.config) if path.exists()
        )
        return [(path, stat.st_mtime_ns, stat.st_size) for path, stat in files]


def _report(name: str, result: RunResult) -> None:
    level = logging.ERROR if result.message else logging.INFO
    cause = cause_of(result.message).partition("\n")[0]
    log.log(level, "%s (%d) ended: %s. %s", name, result.id, status_word(result.status), cause)


def _logging_errors(work: Callable[..., object], *arguments: object) -> None:
    """An agent outlives whatever goes wrong, such as a database that is down for a while."""
    try:
        work(*arguments)
    except Exception as error:
        log.error("%s", explain(error))
