"""Follows one repository: its first read, polls, sweeps and the rules about time."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from concurrent.futures import wait
from contextlib import closing
from dataclasses import asdict, dataclass

from monitor.common.clock import DAY, HOUR, MINUTE, Clock
from monitor.common.timeouts import in_thread
from monitor.watcher.config import WatcherConfig
from monitor.watcher.evaluation.clock_check import ClockCheck
from monitor.watcher.evaluation.evaluator import Evaluator
from monitor.watcher.evaluation.history import JobHistory
from monitor.watcher.evaluation.periodic import PeriodicEvaluator
from monitor.watcher.evaluation.self_alerts import SelfAlerts
from monitor.watcher.notify.batch_hold import BatchHold
from monitor.watcher.records import RUN, SESSION, Attempt
from monitor.watcher.rules.registry import RuleSet
from monitor.watcher.sources.odi import ancestry
from monitor.watcher.sources.odi.failures import Failures
from monitor.watcher.sources.odi.intake import Intake
from monitor.watcher.sources.odi.poll import Poll, Reading, highest_number
from monitor.watcher.sources.odi.reader import Reader, Unreadable
from monitor.watcher.sources.odi.sweep import LONGEST_SWEEP, OVERLAP, Scope, Swept, sweep
from monitor.watcher.state.health import Durations
from monitor.watcher.state.ledger import Changes, Ledger
from monitor.watcher.state.store import Store, read_mark, write_mark

_SLOW_LANE_EVERY = 5
_EVERY_SECOND = 0.95  # Even if the poll comes a little early.
# With thousands of unfinished sessions, the rules about time look less often.
_JUDGING_SHARE = 0.05
_LONGEST_UNJUDGED = 10
_DEAD_AFTER = 45


@dataclass
class Position:
    """How far the sessions, or the plan runs, have been read."""

    highest: int
    swept_at: float


@dataclass
class Surroundings:
    config: WatcherConfig
    store: Store
    clock: Clock
    rule_set: RuleSet
    self_alerts: SelfAlerts
    batch_hold: BatchHold


class Interrupted(Exception):
    """The watcher is stopping; all that was committed stands."""


def mark_start(store: Store, repository: str, now: float, since: float | None) -> None:
    """Commit the time before which history is silent, ahead of any read that may fail."""
    start = int(now - (since or 0))
    with store.writing() as connection:
        marked = read_mark(connection, repository, "started")
        if marked is not None and (since is None or marked <= start):
            return
        write_mark(connection, repository, "started", start)
        if marked is not None:
            Ledger(store, repository).forget_silent(connection, start)
            for kind in (SESSION, RUN):
                if position := read_mark(connection, repository, kind):
                    position["swept_at"] = min(position["swept_at"], start)
                    write_mark(connection, repository, kind, position)


class OdiSource:
    """It remembers what it has committed, so after any error it must be replaced by a new one."""

    def __init__(
        self, name: str, reader: Reader, around: Surroundings, stopping: Callable[[], bool]
    ) -> None:
        config = around.config
        self.wants_sweep = False
        self.durations: dict[str, Durations] = defaultdict(Durations)
        self._name = name
        self._reader = reader
        self._around = around
        self._stopping = stopping
        self.ledger = Ledger(around.store, name)
        self._history = JobHistory(self.ledger, reader.settings.timezone, config.holidays)
        self.evaluator = Evaluator(
            self.ledger, around.rule_set, self._history, around.batch_hold, config
        )
        failures = Failures(reader, config.mask)
        self._intake = Intake(reader, self.ledger, self.evaluator, around.rule_set, failures)
        self._periodic = PeriodicEvaluator(
            self.evaluator, around.rule_set, self._history, [*config.repositories]
        )
        self._clock_check = ClockCheck(name, around.self_alerts)
        self._polls: dict[str, Poll] = {}
        self._positions: dict[str, Position] = {}
        self._beats: dict[str, float] = {}
        self._polled_at = self._runs_at = self._slow_lane_at = self._beats_at = 0.0
        self._judged_at = self._tidied_at = 0.0
        self._forgot_at, self._judge_every = 0.0, _EVERY_SECOND
        with around.store.reading() as connection:
            is_first = read_mark(connection, name, SESSION) is None
        self._periodic.begin(self._intake.started if is_first else around.clock())

    def poll(self) -> None:
        now = self._around.clock()
        for kind in (SESSION, RUN):
            if not self._reader.can_run(f"{kind}s_from"):
                self._polls.pop(kind, None)
            elif kind not in self._polls:
                self._open(kind, now)
        # Before the rows, so that a runner that has ended its work and left never looks dead.
        if self._reader.can_run("workers") and abs(now - self._beats_at) >= _SLOW_LANE_EVERY:
            self._beats = {row.worker: row.beat_at for row in self._reader.rows("workers")}
            self._beats_at = now
        sessions = self._polls[SESSION]
        has_news = self._take_all(sessions, sessions.read(now))
        # A run seldom changes unless a session has, so a quiet poll is one statement.
        if (runs := self._polls.get(RUN)) and (
            has_news or abs(now - self._runs_at) >= _EVERY_SECOND
        ):
            self._runs_at = now
            self._take_all(runs, runs.read(now))
        self._clock_check.conclude(now, live=abs(now - self._polled_at) < MINUTE)
        if abs(now - self._slow_lane_at) >= _SLOW_LANE_EVERY:
            self._slow_lane(now)
        self._polled_at = now
        for poll in self._polls.values():
            self.wants_sweep |= poll.wants_sweep
            poll.wants_sweep = False

    def scopes(self) -> dict[str, Scope]:
        self.wants_sweep, self._runs_at = False, 0
        now = self._around.clock()
        return {
            kind: Scope(min(self._positions[kind].swept_at, now) - OVERLAP, poll.highest)
            for kind, poll in self._polls.items()
        }

    def absorb(self, swept: Swept) -> None:
        """Read what a sweep has found, and judge the time up to its start."""
        for kind, suspects in swept.suspects.items():
            if poll := self._polls.get(kind):
                self._take_all(poll, poll.reread(suspects))
                self._positions[kind].swept_at = swept.began_at
        now = self._around.clock()
        self._slow_lane(now)
        self.evaluator.record(
            Changes(), {kind: asdict(p) for kind, p in self._positions.items()}, now
        )
        until = min(swept.began_at, self._polled_at)
        found = self._periodic.overdue(self._unfinished(), self._has_died, until)
        reported = [o.subject for _, o in found if isinstance(o.subject, Attempt)]
        ancestry.place(self._reader, [a for a in reported if a.kind == SESSION])
        self._periodic.advance(found, until, now)

    def look_at_time(self, *, sweep_is_under_way: bool) -> None:
        now = self._polled_at
        if abs(now - self._judged_at) >= self._judge_every and not sweep_is_under_way:
            self._judged_at, started = now, self._around.clock()
            if self._periodic.overdue(self._unfinished(), self._has_died, now):
                self.wants_sweep = True
            else:
                self._periodic.advance([], now, now)
            self._history.keep_only({attempt.job_id for attempt in self._unfinished()})
            cost = self._around.clock() - started
            self._judge_every = min(max(_EVERY_SECOND, cost / _JUDGING_SHARE), _LONGEST_UNJUDGED)
        if abs(now - self._tidied_at) >= MINUTE / 2:
            self._tidied_at = now
            self.evaluator.tidy(now - self._around.config.state.keep, now)
        if abs(now - self._forgot_at) >= HOUR:
            self._forgot_at = now
            self.evaluator.forget_idle_jobs(self._horizon(now))

    def _open(self, kind: str, now: float) -> None:
        with self._around.store.reading() as connection:
            stored = read_mark(connection, self._name, kind)
        position = (
            Position(**stored) if stored else Position(highest_number(self._reader, kind), now)
        )
        watched = self.ledger.watched(kind, now - DAY)
        poll = Poll(kind, self._reader, position.highest, watched, now)
        if not stored:
            scope = Scope(self._horizon(now), position.highest)
            for reading in poll.reread(self._first_sweep({kind: scope}, now).suspects[kind]):
                self._take(poll, reading, silent_before=self._intake.started)
            self.evaluator.record(Changes(), {kind: asdict(position)}, now)
        self._polls[kind], self._positions[kind] = poll, position

    def _first_sweep(self, scopes: dict[str, Scope], now: float) -> Swept:
        """A scan may outlast a poll's deadline, so it has a connection of its own."""
        layout = self._reader.layout

        def run() -> Swept:
            with closing(Reader(self._reader.settings, LONGEST_SWEEP)) as sweeper:
                sweeper.adopt(layout)
                return sweep(sweeper, self.ledger, scopes, now, self._around.clock)

        sweeping = in_thread(f"sweep {self._name}", run)
        for _ in range(LONGEST_SWEEP + MINUTE):
            if wait([sweeping], 1).done:
                return sweeping.result()
            if self._stopping():
                raise Interrupted
        raise Unreadable("The first sweep has not ended in time")

    def _take_all(self, poll: Poll, readings: Iterable[Reading]) -> bool:
        """Whether there were any."""
        reading = None
        for reading in readings:
            self._take(poll, reading, silent_before=None)
        return reading is not None

    def _take(self, poll: Poll, reading: Reading, silent_before: float | None) -> None:
        if self._stopping():
            raise Interrupted
        if poll.kind == RUN:
            # A run ends after its sessions, so all of them are there to be read by now.
            sessions = self._polls[SESSION]
            self._take_all(sessions, sessions.read(self._around.clock()))
        now = self._around.clock()
        changes = self._intake.changes(poll, reading, self._horizon(now), silent_before, now)
        if not changes:
            return
        marks = {}
        if reading.highest is not None:
            self._positions[poll.kind].highest = reading.highest
            marks[poll.kind] = asdict(self._positions[poll.kind])
        ended = {attempt.id for attempt in (*changes.finished, *changes.retired)}
        self.evaluator.unfinished_ids = {a.id for a in self._unfinished()} - ended
        self._intake.commit(changes, marks, now)
        poll.follow(changes, now)
        if any(not attempt.finished for attempt in changes.retired):
            self._slow_lane_at = 0  # It has gone unfinished; its plan's step log may tell more.
        news = [attempt for attempt in changes.finished if not attempt.silent]
        for attempt in news:
            if attempt.duration is not None:
                self.durations[attempt.kind].add(attempt.duration)
        self._clock_check.observe(news)

    def _slow_lane(self, now: float) -> None:
        self._slow_lane_at = now
        unfinished = self._unfinished()
        runs = [a for a in unfinished if a.kind == RUN]
        if stand_ins := self._intake.stand_ins(runs, self._horizon(now), now):
            self._intake.commit(Changes(new=stand_ins), {}, now)
        # A plan may note a session's number a moment after the session has begun.
        young = [a for a in unfinished if a.instance is None and now - a.at < MINUTE]
        ancestry.place(self._reader, young if runs else [])

    def _has_died(self, attempt: Attempt) -> bool:
        if not (attempt.worker and self._beats_at):
            return False
        return self._beats_at - max(self._beats.get(attempt.worker, 0), attempt.at) > _DEAD_AFTER

    def _unfinished(self) -> list[Attempt]:
        return [attempt for poll in self._polls.values() for attempt in poll.unfinished.values()]

    def _horizon(self, now: float) -> float:
        return now - self._around.config.state.keep
