"""Runs the watcher until it is told to stop: leads or stands by, and reloads."""

import logging
import threading
import time
from contextlib import suppress
from pathlib import Path

from sqlalchemy.exc import SQLAlchemyError

from monitor.clock import MINUTE, Clock
from monitor.database import explain
from monitor.errors import LoadwatchError
from monitor.state.health import Health
from monitor.state.lease import LeaseLost
from monitor.state.store import Store
from monitor.watcher.config import WatcherConfig, load_to_watch
from monitor.watcher.crew import Crew
from monitor.watcher.watcher import Watcher, in_use

log = logging.getLogger(__name__)

_TICK = 1
_TIME_TO_FINISH = 3.5


class Daemon:
    def __init__(self, path: Path, since: float | None = None, clock: Clock = time.time) -> None:
        self.config = load_to_watch(path)
        self.store = Store(self.config.state)
        self.health = Health()
        self.clock = clock
        self._path = path
        self._since = since
        self._stamps = self._file_stamps()
        self._crew: Crew | None = None
        self._stopping = threading.Event()
        self._reload_wanted = False
        self._clock_offset = clock() - time.monotonic()
        # Only PostgreSQL's lease allows for a standby.
        if self.config.state.file and not self.store.lease.acquire():
            self.store.engine.dispose()
            raise in_use(self.store)

    def stop(self) -> None:
        self._stopping.set()

    def reload(self) -> None:
        self._reload_wanted = True

    def run(self) -> None:
        with self.store:
            try:
                self._tick()
                while not self._stopping.wait(_TICK):
                    self._tick()
            finally:
                self._step_down()
                with suppress(SQLAlchemyError):
                    self.store.lease.release()

    def _tick(self) -> None:
        try:
            self._reload_if_changed()
            if self._crew is None:
                self._lead_if_free()
            else:
                self._supervise(self._crew)
        except LeaseLost:
            log.warning("Another watcher has taken over; standing by")
            self._step_down()
        except (SQLAlchemyError, OSError) as error:
            fault = f"The state database cannot be used: {explain(error)}"
            if fault != self.health.fault:
                log.error("%s", fault)
            self.health.fault = fault

    def _lead_if_free(self) -> None:
        if self.store.lease.acquire():
            self._start_crew()
            self.health.leading = True
            log.info("Watching %s", ", ".join(self.config.repositories))
        self.health.fault = None

    def _start_crew(self) -> None:
        earlier, self._crew = self._crew, None
        if earlier:
            earlier.stop()
        watcher = Watcher(
            self.config, self.store, clock=self.clock, health=self.health, since=self._since
        )
        self._crew, self._since = Crew(watcher, earlier), None

    def _supervise(self, crew: Crew) -> None:
        if crew.lost_lease:
            raise LeaseLost
        with self.store.writing():
            pass  # Renews the lease.
        self.health.fault = next((f"Could not {n}: {e}" for n, e in [*crew.faults.items()]), None)
        offset = self.clock() - time.monotonic()
        if abs(offset - self._clock_offset) > MINUTE:
            log.warning("The clock has jumped by %+d s", offset - self._clock_offset)
            crew.watcher.retry_everything()
        self._clock_offset = offset

    def _step_down(self) -> None:
        self.health.leading = False
        crew, self._crew = self._crew, None
        if crew:
            crew.stop()
            crew.join(_TIME_TO_FINISH)

    def _reload_if_changed(self) -> None:
        stamps = self._file_stamps()
        if stamps == self._stamps and not self._reload_wanted:
            return
        # An editor may be halfway through saving.
        if self._stopping.wait(0.2) or stamps != self._file_stamps():
            return
        self._reload_wanted, self._stamps = False, stamps
        try:
            config = load_to_watch(self._path)
            self._check_change(config)
        except LoadwatchError as error:
            self._keep_old_configuration(error)
            return
        self.config = config
        self._stamps = {path: stamps.get(path, new) for path, new in self._file_stamps().items()}
        self.health.reloads["success"] += 1
        self.health.config_is_current = True
        log.info("Reloaded %s", self._path)
        if self._crew:
            self._start_crew()

    def _check_change(self, config: WatcherConfig) -> None:
        if (
            config.state.url != self.config.state.url
            or config.http.listen != self.config.http.listen
        ):
            raise LoadwatchError(f"{self._path}: a new `state` or `http.listen` needs a restart.")

    def _keep_old_configuration(self, error: LoadwatchError) -> None:
        self.health.reloads["failure"] += 1
        self.health.config_is_current = False
        log.error("Keeping the old configuration: %s", error)
        if self._crew:
            title = "The edited configuration was not loaded"
            text = f"The old one stays in force.\n{error}"
            self._crew.watcher.troubles.report("configuration", title, text)

    def _file_stamps(self) -> dict[Path, tuple[int, int] | None]:
        stamps: dict[Path, tuple[int, int] | None] = dict.fromkeys(self.config.files)
        for path in stamps:
            with suppress(OSError):
                stamps[path] = (stat := path.stat()).st_mtime_ns, stat.st_size
        return stamps
