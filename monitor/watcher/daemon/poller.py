"""Keeps one repository's pipeline going: through outages, and with sweeps at their pace."""

import logging
import time
from collections.abc import Callable
from concurrent.futures import Future
from hashlib import blake2b

from monitor.common.clock import HOUR, MINUTE
from monitor.common.timeouts import in_thread
from monitor.watcher.records import SESSION
from monitor.watcher.rules.base import Rule
from monitor.watcher.sources.odi.reader import LoginRejected, NoRepository, Reader, Unreadable
from monitor.watcher.sources.odi.source import OdiSource, Surroundings
from monitor.watcher.sources.odi.sweep import LONGEST_SWEEP, Swept, sweep
from monitor.watcher.state.health import RepositoryHealth
from monitor.watcher.state.store import read_mark

log = logging.getLogger(__name__)

# Oracle locks an account after ten rejected logins, so the tenth is more than a day away.
_FIRST_LOGIN_PAUSE = 10 * MINUTE
_LONGEST_LOGIN_PAUSE = 12 * HOUR
_LONGEST_OUTAGE_PAUSE = 5
# A sweep that is asked for comes sooner than its turn, but takes 2% of the time at most.
_ASKED_SWEEP_SHARE = 0.02
# They may still be running, and a database that struggles must not collect scans.
_MOST_ABANDONED_SWEEPS = 3


def rule_key(rule: Rule) -> str:
    """Changes when the rule is edited, which ends the trouble that it caused."""
    return f"{rule.name}#{blake2b(rule.model_dump_json().encode(), digest_size=4).hexdigest()}"


class Poller:
    def __init__(
        self,
        name: str,
        around: Surroundings,
        health: RepositoryHealth,
        stopping: Callable[[], bool],
    ) -> None:
        self.name = name
        self.settings = around.config.repositories[name]
        self._around = around
        self._health = health
        self._stopping = stopping
        self._reader = Reader(self.settings)
        self._sweeper = Reader(self.settings, LONGEST_SWEEP)
        self._source: OdiSource | None = None
        self._sweeping: Future[Swept] | None = None
        self._abandoned: list[Future[Swept]] = []
        self._swept: Swept | None = None
        self._swept_at = self._looked_at = self._sweep_began = 0.0
        self._sweep_failed = False
        self._down_since: float | None = None
        self._failures = 0

    def read(self, *, whole: bool = False) -> float:
        """Poll once, and say how long to wait. With `whole`, also sweep and wait for that."""
        started = time.perf_counter()
        try:
            self._read(whole)
        except Unreadable as error:
            self._source = None
            return self._unreadable(error, at_once=whole)
        except BaseException:
            self._source = None
            raise
        finally:
            self._around.batch_hold.release(self.name)
        self._health.poll_seconds = time.perf_counter() - started
        self._readable()
        return self.settings.poll

    def close(self) -> None:
        self._reader.close()
        if self._sweeping is None or self._sweeping.done():
            self._sweeper.close()

    def _read(self, whole: bool) -> None:
        now = self._around.clock()
        if abs(now - self._looked_at) > HOUR:
            self._reader.adopt(None)  # A grant or an upgrade may have added tables.
            self._looked_at = now
        if self._source is None:
            self._reader.layout  # noqa: B018 - Connect first, so that an outage costs little.
            self._source = OdiSource(self.name, self._reader, self._around, self._stopping)
            self._source.durations = self._health.durations
            self._swept = None
        source = self._source
        source.poll()
        if self._sweeping and time.monotonic() - self._sweep_began > LONGEST_SWEEP + MINUTE:
            self._abandoned.clear()  # They are older still.
            self._abandon_sweep()
            self._sweeping = Future()
            self._sweeping.set_exception(Unreadable("The sweep has not ended in time"))
        if self._sweeping is None and (whole or self._is_sweep_due(source, now)):
            self._start_sweep(source, now)
        if self._sweeping and (whole or self._sweeping.done()):
            self._finish_sweep(source, self._sweeping, whole)
        source.look_at_time(sweep_is_under_way=self._sweeping is not None)
        if source.evaluator.broken_rules:
            self._report_broken(source.evaluator.broken_rules)

    def _report_broken(self, errors: dict[str, str]) -> None:
        for rule in self._around.rule_set.rules:
            if error := errors.pop(rule.name, None):
                text = f"{error}. It stays in force, but cannot judge such cases."
                self._around.self_alerts.report(
                    f"rule:{rule_key(rule)}", f"Rule {rule.name} is broken", text
                )

    def _is_sweep_due(self, source: OdiSource, now: float) -> bool:
        waited = abs(now - self._swept_at)
        if self._sweep_failed:
            return waited >= MINUTE
        if self._swept is None:
            return True
        if source.wants_sweep and waited >= self._swept.seconds / _ASKED_SWEEP_SHARE:
            return True
        return waited >= (self.settings.sweep or self._swept.pause)

    def _start_sweep(self, source: OdiSource, now: float) -> None:
        scopes, layout = source.scopes(), self._reader.layout
        sweeper, self._sweep_began = self._sweeper, time.monotonic()

        def run() -> Swept:
            try:
                sweeper.adopt(layout)
                return sweep(sweeper, source.ledger, scopes, now, self._around.clock)
            except BaseException:
                sweeper.close()
                raise

        self._sweeping = in_thread(f"sweep {self.name}", run)

    def _abandon_sweep(self) -> None:
        """Its connection may be hanging too, and a sweep's deadline is a long one."""
        self._abandoned = [sweep for sweep in self._abandoned if not sweep.done()]
        if self._sweeping is None:
            self._sweeper.close()
        elif len(self._abandoned) < _MOST_ABANDONED_SWEEPS:
            self._abandoned.append(sweeping := self._sweeping)
            sweeper, self._sweeper = self._sweeper, Reader(self.settings, LONGEST_SWEEP)
            sweeping.add_done_callback(lambda _: sweeper.close())
            self._sweeping = None

    def _finish_sweep(self, source: OdiSource, sweeping: Future[Swept], whole: bool) -> None:
        self_alerts, key = self._around.self_alerts, f"sweep:{self.name}"
        try:
            swept = sweeping.result()
        except Unreadable as error:
            if whole or isinstance(error, LoginRejected):
                raise
            # Its connection may simply have been dropped while idle, so the first failure is free.
            if self._sweep_failed or self._swept is None:
                text = f"{error}. Late and restarted sessions may go unseen, and deadlines wait."
                if self._sweep_failed:
                    self_alerts.report(key, f"Cannot sweep {self.name}", text, repository=self.name)
                self._sweep_failed = True
            self._swept = None
            return
        finally:
            self._sweeping, self._swept_at = None, self._around.clock()
        source.absorb(swept)
        self._swept, self._sweep_failed = swept, False
        self._health.sweep_seconds, self._health.ready = swept.seconds, True
        self_alerts.clear(key)

    def _readable(self) -> None:
        if self._down_since is not None:
            log.info("Repository %s is readable again", self.name)
        self._down_since, self._failures = None, 0
        self._health.up, self._health.error = True, None
        self._health.polled_at = self._around.clock()
        title = f"{self.name} is readable again"
        self._around.self_alerts.clear(f"repository:{self.name}", title, repository=self.name)

    def _unreadable(self, error: Unreadable, *, at_once: bool) -> float:
        if isinstance(error, NoRepository) and self._awaits_first_run():
            self._reader.close()
            self._readable()
            self._health.ready = True
            return self.settings.poll
        now, rejected = self._around.clock(), isinstance(error, LoginRejected)
        if self._health.error != str(error):
            log.warning("Cannot read repository %s: %s", self.name, error)
        self._health.up, self._health.error = False, str(error)
        self._down_since = min(self._down_since or now, now)
        self._failures += 1
        self._reader.close()
        self._abandon_sweep()
        if at_once or rejected or now - self._down_since >= self._around.config.alerts.outage_after:
            text = f"{str(error).rstrip('.')}. No failure in it is noticed until it can be read."
            if rejected:
                text += " To spare the account, the next login waits for a reload or a long pause."
            title = f"Cannot read repository {self.name}"
            self._around.self_alerts.report(
                f"repository:{self.name}", title, text, repository=self.name
            )
        growth = 2 ** min(self._failures - 1, 10)
        if rejected:
            return float(min(_FIRST_LOGIN_PAUSE * growth, _LONGEST_LOGIN_PAUSE))
        return float(
            min(self.settings.poll * growth, max(_LONGEST_OUTAGE_PAUSE, self.settings.poll))
        )

    def _awaits_first_run(self) -> bool:
        """The runner makes its repository when it first runs something."""
        runner = self._around.config.runner
        if runner is None or runner.repository != self.name:
            return False
        with self._around.store.reading() as connection:
            return read_mark(connection, self.name, SESSION) is None
