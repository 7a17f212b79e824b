"""The watcher for one configuration, which the daemon runs in threads and `--once` in turn."""

import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from sqlalchemy.exc import SQLAlchemyError

from monitor.common.clock import HOUR, Clock
from monitor.common.errors import LoadwatchError
from monitor.watcher.config import WatcherConfig
from monitor.watcher.daemon.poller import Poller, rule_key
from monitor.watcher.daemon.services import Services
from monitor.watcher.evaluation.self_alerts import SelfAlerts
from monitor.watcher.evaluation.summary import make_summary
from monitor.watcher.notify.batch_hold import BatchHold
from monitor.watcher.notify.channels.registry import Outlet, outlets
from monitor.watcher.notify.dispatcher import Dispatcher
from monitor.watcher.notify.receiver_changes import follow_edits
from monitor.watcher.notify.rendering import Templates
from monitor.watcher.rules.registry import RuleSet
from monitor.watcher.state import outbox
from monitor.watcher.state.health import Health, RepositoryHealth
from monitor.watcher.state.lease import LEASE_SECONDS, LeaseLost
from monitor.watcher.state.ledger import Ledger
from monitor.watcher.state.notifications import reconsider
from monitor.watcher.state.retention import prune
from monitor.watcher.state.store import Store, read_mark, write_mark


@dataclass(frozen=True)
class Outcome:
    """How a single pass ended."""

    sent: int
    waiting: int
    problems: list[str]


class Watcher:
    """The caller holds the store's lease."""

    def __init__(
        self,
        config: WatcherConfig,
        store: Store,
        *,
        clock: Clock = time.time,
        ticks: Clock | None = None,
        health: Health | None = None,
        since: float | None = None,
        began_at: float | None = None,
        through: list[Outlet] | None = None,
    ) -> None:
        self.config, self.store, self.clock = config, store, clock
        self.health = health or Health(leading=True)
        self.stopping = threading.Event()
        self.progress: dict[str, float] = {}
        """By thread, when it last finished a piece of work, in monotonic time."""
        chosen = outlets(config) if through is None else through
        self.wakers = {outlet.name: threading.Event() for outlet in chosen}
        self.self_alerts = SelfAlerts(store, config.trouble_receivers, clock, self.wake)
        self.templates = Templates(config.templates)
        batch_hold = BatchHold(self.wake)
        self.services = Services(
            config=config,
            store=store,
            clock=clock,
            ticks=ticks or clock,
            health=self.health,
            self_alerts=self.self_alerts,
            templates=self.templates,
            batch_hold=batch_hold,
            rule_set=RuleSet(config.rules),
            wake=self.wake,
            stopping=self._should_stop,
        )
        self.dispatchers = [Dispatcher(outlet, self.services) for outlet in chosen]
        known = self.health.repositories
        self.health.repositories = {
            n: known.get(n, RepositoryHealth()) for n in config.repositories
        }
        self.pollers = [Poller(name, self.services) for name in config.repositories]
        for name in config.repositories:
            Ledger(store, name).start(began_at or clock(), since)
        self._adopt_what_is_owed()

    def wake(self) -> None:
        for waker in self.wakers.values():
            waker.set()

    def once(self) -> Outcome:
        """Read all that has changed and send all that is pending."""
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(lambda poller: poller.read(whole=True), self.pollers))
        self.chores()
        # A delivery can give rise to trouble, or to work for a fallback.
        self.wake()
        while woken := [c for c in self.dispatchers if self.wakers[c.outlet.name].is_set()]:
            for dispatcher in woken:
                self.wakers[dispatcher.outlet.name].clear()
                if dispatcher.outlet.name not in self.health.outlet_errors:
                    dispatcher.deliver(hurry=True)
        return self._outcome()

    def chores(self) -> None:
        now = self.clock()
        if self.config.summary and make_summary(self.store, self.config, self.health, now):
            self.wake()
        with self.store.reading() as connection:
            pruned_at = read_mark(connection, "", "pruned") or 0
        if abs(now - pruned_at) > HOUR:
            prune(self.store, now - self.config.state.keep)
            with self.store.writing() as connection:
                write_mark(connection, "", "pruned", now)

    def retry_everything(self) -> None:
        with self.store.writing() as connection:
            outbox.retry_everything(connection, self.clock())
            reconsider(connection)
        self.wake()

    def close(self) -> None:
        for poller in self.pollers:
            poller.close()

    def _should_stop(self) -> bool:
        """Long work asks between its pieces, which also shows that it is not stuck."""
        self.progress[threading.current_thread().name] = time.monotonic()
        return self.stopping.is_set()

    def _adopt_what_is_owed(self) -> None:
        config = self.config
        composers = {
            name: c for dispatcher in self.dispatchers for name, c in dispatcher.composers.items()
        }
        if composers:
            notified = {rule.name: rule.notify for rule in config.rules}
            with self.store.writing() as connection:
                follow_edits(connection, config, composers, notified)
        self.retry_everything()
        self.self_alerts.clear("configuration")
        self.self_alerts.clear_all_but("rule:", list(map(rule_key, config.rules)))
        for prefix in ("repository:", "sweep:", "clock:"):
            self.self_alerts.clear_all_but(prefix, config.repositories)
        recipients = [
            recipient
            for dispatcher in self.dispatchers
            for receiver in dispatcher.outlet.receivers.values()
            for recipient in dispatcher.outlet.channel.recipients(receiver)
        ]
        self.self_alerts.clear_all_but("recipient:", recipients)
        self.self_alerts.clear_all_but("outlet:", self.wakers)
        self.health.outlet_errors.clear()

    def _outcome(self) -> Outcome:
        health = self.health
        problems = [
            f"Cannot read {n}: {r.error}" for n, r in health.repositories.items() if r.error
        ]
        problems += health.outlet_errors.values()
        with self.store.reading() as connection:
            due = outbox.backlog(connection, self.clock())
            everything = outbox.backlog(connection, float("inf"))
        problems += [f"Undelivered to {name}: {its.count}." for name, its in due.items()]
        problems += [
            f"Refused for good, for {name}: {count}."
            for (name, outcome), count in health.deliveries.items()
            if outcome in ("refused", "expired")
        ]
        sent = sum(count for (_, outcome), count in health.deliveries.items() if outcome == "sent")
        waiting = sum(b.count for b in everything.values()) - sum(b.count for b in due.values())
        return Outcome(sent, waiting, problems)


def in_use(store: Store) -> LoadwatchError:
    place = store.settings.file or store.settings.url
    return LoadwatchError(
        f"Another watcher is using the state database {place}. Stop it first, or give this one "
        "a `state` of its own."
    )


@contextmanager
def holding_lease(store: Store) -> Iterator[None]:
    """Hold the lease for one pass, waiting out that of a watcher that was killed."""
    patience = time.monotonic() + (0 if store.settings.file else LEASE_SECONDS + 1)
    while not store.lease.acquire():
        if time.monotonic() > patience:
            raise in_use(store)
        time.sleep(0.25)
    done = threading.Event()

    def renew() -> None:
        while not done.wait(LEASE_SECONDS / 4):
            with suppress(SQLAlchemyError, LeaseLost), store.writing():
                pass

    renewer = threading.Thread(target=renew, name="lease", daemon=True)
    renewer.start()
    try:
        yield
    finally:
        done.set()
        renewer.join()
        store.lease.release()


def watch_once(config: WatcherConfig, since: float | None, clock: Clock = time.time) -> Outcome:
    with Store(config.state, config.state.timeout) as store, holding_lease(store):
        watcher = Watcher(config, store, clock=clock, since=since)
        try:
            return watcher.once()
        finally:
            watcher.close()
