"""Runs one session: a scenario's steps, along their ok and ko paths."""

import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from monitor.common.codes import SUCCEEDED, Status
from monitor.common.errors import LoadwatchError
from monitor.runner.cancellation import Control, Stop
from monitor.runner.connections import Links
from monitor.runner.definitions.blueprints import Blueprint
from monitor.runner.engine.attempt import Attempt
from monitor.runner.engine.faults import Fault
from monitor.runner.engine.resuming import next_position, prepare, resumed
from monitor.runner.engine.runtime import Runtime
from monitor.runner.engine.scope import Scope
from monitor.runner.journal import sessions
from monitor.runner.journal.concurrency import wait_for_turn
from monitor.runner.journal.records import (
    Committed,
    Finished,
    Result,
    cause_of,
    chain,
    session_heading,
)
from monitor.runner.journal.session_log import SessionLog, journalling
from monitor.runner.journal.sessions import Opened
from monitor.runner.steps.base import StepFailed
from monitor.runner.values import NO_ROWS, Counts
from monitor.runner.variables import BUILT_IN, Value


@dataclass(frozen=True, slots=True)
class _Failure:
    fault: Fault
    lines: tuple[str, ...] = ()


class _Facts:
    """What expressions know as `session`."""

    def __init__(self, opened: Opened) -> None:
        order = opened.order
        self.no, self.name = opened.number, order.scenario
        self.context, self.parent = order.context, order.parent
        self._progress = opened.progress

    def __getattr__(self, counter: str) -> Any:
        return getattr(self._progress.counts, counter)


class Session:
    blueprint: Blueprint
    scope: Scope

    def __init__(
        self, runtime: Runtime, opened: Opened, secrets: Mapping[str, Value], is_waiting: bool
    ) -> None:
        self.runtime, self.opened, self.progress = runtime, opened, opened.progress
        self.log = SessionLog(runtime.journal, opened)
        self.links = Links(runtime.databases, opened.order.context)
        self._secrets = secrets
        self._is_waiting = is_waiting
        self._finished: dict[str, Finished] = {}
        self._step_counts: dict[str, Counts] = {}

    def run(self, above: Control) -> Result:
        with (
            above.child() as self._control,
            self.runtime.worker.holding(self.opened.ticket, self._control),
        ):
            try:
                failure = self._prepare() or self._walk()
            finally:
                self.links.close()
            return self._finish(failure)

    @property
    def is_cut_short(self) -> bool:
        return bool(self._control.stopped and self._control.stopped.immediate)

    def flush(self, pending: Counts = NO_ROWS) -> None:
        self.log.flush(self.progress.counts + self.progress.committed.counts + pending)

    def _prepare(self) -> _Failure | None:
        runtime, opened, order = self.runtime, self.opened, self.opened.order
        try:
            self.blueprint = prepare(runtime, order)
            if opened.is_resumed:
                self._finished = sessions.finished_steps(runtime.journal, opened)
                self.progress.finished = {}
            given = runtime.restored(order.variables, self._secrets)
            changed = runtime.restored(self.progress.variables, self._secrets)
        except LoadwatchError as error:
            return _Failure(Fault(str(error)))
        self.log.use(self.blueprint)
        self._step_counts = dict.fromkeys(self.blueprint.scenario.step_names, Counts())
        self._step_counts |= {name: step.counts for name, step in self._finished.items()}
        facts = {"session": _Facts(opened), "run": order.run, "failure": order.failure}
        self.scope = Scope(runtime.catalog, given, steps=self._step_counts, **facts)
        self.scope.changed |= changed
        if self._is_waiting:
            scenario, journal = self.blueprint.scenario, runtime.journal
            if cause := wait_for_turn(
                journal, scenario, opened.ticket, self._control, runtime.clear_dead
            ):
                return _Failure(Fault(cause))
            self.log.admit()
        return None

    def _walk(self) -> _Failure | None:
        scenario, progress = self.blueprint.scenario, self.progress
        position = next_position(scenario, progress)
        while position is not None and not self._control.stopped:
            planned = self.blueprint.steps[position]
            progress.step = planned.name
            outcome, failure = self._run_step(position)
            following = scenario.after(position, outcome)
            if failure and (following is None or self._control.stopped or progress.committing):
                return failure
            counts = self._step_counts[planned.name] = progress.committed.counts
            if not failure:
                self._finished[planned.name] = Finished(position, planned.digest, counts)
            progress.after, progress.counts = (planned.name, outcome), progress.counts + counts
            progress.step, progress.committed, progress.child = None, Committed(), None
            position = following
        return _Failure(Fault(self._control.stopped.cause)) if self._control.stopped else None

    def _run_step(self, position: int) -> tuple[str, _Failure | None]:
        planned = self.blueprint.steps[position]
        step, tries = planned.step, 0
        while True:
            tries += 1
            with self._limited(planned.name, step.timeout) as control:
                attempt = Attempt(self, position, control, is_last=tries > step.retries)
                fault = attempt.run()
            if fault is None:
                self.log.end(attempt.entry, Status.DONE)
                return "ok" if attempt.answer else "false", None
            heading = f"ODI-1226: Step {planned.name} fails after {tries} attempt(s)."
            lines = (heading, fault.where) if fault.where else (heading,)
            message = self.runtime.journal.text(chain([*lines], fault.cause))
            self.log.end(attempt.entry, Status.ERROR, fault.code, message)
            if tries <= step.retries and not self.progress.committing and not self._control.stopped:
                self.flush()
                self._control.sleep(step.retry_delay)
                if not self._control.stopped:
                    self.progress.child = None
                    continue
            return "ko", _Failure(fault, lines)

    @contextmanager
    def _limited(self, name: str, seconds: float) -> Iterator[Control]:
        if not seconds:
            yield self._control
            return
        with self._control.child() as control:
            timer = threading.Timer(seconds, control.stop, [Stop.timeout(name, seconds)])
            timer.start()
            try:
                yield control
            finally:
                timer.cancel()

    def _finish(self, failure: _Failure | None) -> Result:
        number, progress = self.opened.number, self.progress
        counts = progress.counts + progress.committed.counts
        if failure:
            fault = failure.fault
            doubt = sessions.in_doubt_note(progress.step) if progress.committing else ""
            heading = session_heading(self.opened.order.scenario, number, fault.code)
            message = chain([heading, *failure.lines], fault.cause + doubt)
            result = Result(number, Status.ERROR, fault.code, self.runtime.journal.text(message))
            progress.finished |= self._finished
        else:
            result = Result(number, Status.WARNING if counts.errors else Status.DONE)
        self.log.finish(result, counts)
        return result

    def call(
        self, name: str, version: str | None, values: Mapping[str, Any], control: Control
    ) -> None:
        """Runs a child session in this thread. A resumed session takes its child up again."""
        runtime, journal, worker = self.runtime, self.runtime.journal, self.runtime.worker.id
        scenario = runtime.catalog.scenario(name, version)
        inherited = {v.name: value for v in BUILT_IN if (value := self.scope.variables[v.name])}
        given = inherited | runtime.converted(values)
        order = replace(
            self.opened.order,
            scenario=name,
            version=scenario.version,
            variables=runtime.stored(given),
            parent=self.opened.number,
        )
        with journalling():
            earlier = self.progress.child and sessions.read_session(journal, self.progress.child)
            if earlier and (earlier.scen_name, earlier.scen_version) == (name, scenario.version):
                if earlier.sess_status in SUCCEEDED:
                    return
                opened = resumed(runtime, earlier, "failed_task", order.run)
                opened = sessions.reopen_session(journal, opened, scenario, worker, None)
            else:
                opened = sessions.open_session(journal, order, scenario, worker, None)
        self.progress.child = opened.number
        self.flush()
        child = Session(runtime, opened, {**self._secrets, **given}, bool(scenario.concurrency))
        result = child.run(control)
        self.log.cleanup += child.log.cleanup
        if result.status == Status.ERROR:
            origin = f"It came from the called session {name} ({result.id})."
            raise StepFailed(f"{cause_of(result.message)}\n{origin}", result.code)
