"""Works out what a restart will do, and refuses an unsafe one before anything is written."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from sqlalchemy import select, update

from monitor.common.codes import Status, status_word
from monitor.common.errors import UsageError, suggest
from monitor.runner.definitions.plans import CaseStep, RunStep
from monitor.runner.definitions.scenarios import Scenario
from monitor.runner.definitions.tree import Node
from monitor.runner.engine.history import InstanceHistory, restarts_all
from monitor.runner.engine.resuming import next_position, resumed
from monitor.runner.engine.runtime import Runtime
from monitor.runner.journal import tables
from monitor.runner.journal.records import dump
from monitor.runner.journal.runs import PlanInstance, StepHistory, read_history
from monitor.runner.journal.sessions import handle_from, read_session
from monitor.runner.variables import Value


@dataclass(frozen=True)
class RestartOptions:
    """What the user decides for a restart."""

    complete: Sequence[str] = ()
    """Plan steps, by name or number, that are not to be run again."""
    in_doubt: str | None = None
    """`committed` or `repeat`."""
    new_sessions: bool = False
    secrets: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class RestartAction:
    step: int | None
    name: str
    action: Literal["skip", "run", "resume", "depends"]
    detail: str
    in_doubt: bool = False


class Restart:
    """The restart of one instance or session."""

    def __init__(
        self, runtime: Runtime, options: RestartOptions, secrets: Mapping[str, Value]
    ) -> None:
        self._runtime, self._options, self._secrets = runtime, options, secrets
        self.actions: list[RestartAction] = []
        self.history = InstanceHistory()
        self.complete: list[int] = []
        self.scenarios: list[Scenario] = []
        """Those that it may run."""
        self._doubtful: list[Any] = []

    def consider_session(self, row: Any) -> None:
        if self._options.complete or self._options.new_sessions:
            raise UsageError("--complete and --new-sessions are for plans, and this is a session.")
        self.actions = [self._resuming(None, row.sess_name, row, "failed_task")]

    def consider_instance(self, instance: PlanInstance) -> None:
        journal, session = self._runtime.journal, tables.session
        steps = read_history(journal, instance.id)
        self.complete = [_find(instance, name).id for name in self._options.complete]
        for step in self.complete:
            steps.setdefault(step, StepHistory()).is_marked = True
        wanted = {step.session for step in steps.values() if not step.is_done}
        with journal.reading() as connection:
            rows = connection.execute(select(session).where(session.c.lw_root == instance.id))
            self.history = InstanceHistory(
                steps, {row.sess_no: row for row in rows if row.sess_no in wanted}
            )
        self.actions = list(self._walk(instance.tree.root, afresh=False, is_certain=True))
        self._runtime.restored(instance.parameters.variables, self._secrets)

    def settle_doubts(self) -> None:
        """Journals the user's word on steps in doubt, or refuses to go on without it."""
        if self._doubtful and not self._options.in_doubt:
            steps = "; ".join(
                f"step {handle_from(row).progress.step} of session {row.sess_name} ({row.sess_no})"
                for row in self._doubtful
            )
            raise UsageError(
                f"In doubt: {steps}. The commit was under way, and may or may not have taken "
                "effect. Look at the data, then restart with `--in-doubt committed` to go on "
                "after it, or `--in-doubt repeat` to run it again."
                + " To decide each apart, restart its session first."
                * (len(self._doubtful) > 1)
            )
        session = tables.session
        for row in self._doubtful:
            progress = handle_from(row).progress
            if self._options.in_doubt == "committed" and progress.committing:
                progress.committed = progress.committing
            progress.committing = None
            settled = update(session).values(lw_progress=dump(progress), lw_in_doubt=False)
            this = (session.c.sess_no == row.sess_no) & (session.c.lw_ticket == row.lw_ticket)
            with self._runtime.journal.writing() as connection:
                connection.execute(settled.where(this, session.c.lw_in_doubt))
            if row.sess_no in self.history.sessions:
                self.history.sessions[row.sess_no] = read_session(
                    self._runtime.journal, row.sess_no
                )

    def _walk(self, node: Node, afresh: bool, is_certain: bool) -> Iterator[RestartAction]:
        history = self.history
        if not node.step.enabled:
            return
        if history.skips(node, afresh):
            why = "marked complete" if history.of(node).is_marked else "done in an earlier run"
            yield RestartAction(node.id, node.name, "skip", why)
        elif isinstance(node.step, RunStep):
            yield self._running(node, node.step, afresh, is_certain)
        else:
            afresh, children = afresh or restarts_all(node), node.children
            if isinstance(node.step, CaseStep):
                taken = history.branch(node, afresh)
                children, is_certain = ([taken], is_certain) if taken else (children, False)
            for child in children:
                yield from self._walk(child, afresh, is_certain)

    def _running(self, node: Node, step: RunStep, afresh: bool, is_certain: bool) -> RestartAction:
        history = self.history
        # Under `restart: all` the step is repeated whatever it did, so no doubt matters.
        row = None if afresh else history.sessions.get(history.of(node).session or 0)
        doubtful = self._in_doubt(row) if row else None
        if row and doubtful and self._options.in_doubt == "committed":
            history.forced[row.sess_no] = "failed_task"
        elif row and self._options.new_sessions:
            history.forced[row.sess_no] = "new_session"
        if earlier := history.resumes(node, afresh):
            return self._resuming(node.id, node.name, *earlier)
        self._doubtful += [doubtful] if doubtful else []
        if step.run in self._runtime.catalog.scenarios:
            self.scenarios += self._runtime.catalog.scenarios[step.run].values()
        if not is_certain:
            return RestartAction(node.id, node.name, "depends", "runs if its branch is taken")
        detail = "again, in a new session" if history.of(node).session else "has not run yet"
        return RestartAction(node.id, node.name, "run", detail, bool(doubtful))

    def _resuming(self, step: int | None, name: str, row: Any, restart: str) -> RestartAction:
        runtime = self._runtime
        handle = resumed(runtime, row, restart)
        runtime.restored(handle.request.variables, self._secrets)
        runtime.restored(handle.progress.variables, self._secrets)
        scenario = runtime.catalog.scenario(handle.request.scenario, handle.request.version)
        self.scenarios.append(scenario)
        position = next_position(scenario, handle.progress)
        place = "its end" if position is None else f"step {scenario.step_names[position]}"
        if tasks := handle.progress.committed.tasks:
            place += f", task {tasks + 1}"
        action = RestartAction(step, name, "resume", f"session {row.sess_no} at {place}")
        if doubtful := self._in_doubt(row):
            self._doubtful.append(doubtful)
        return replace(action, in_doubt=bool(doubtful))

    def _in_doubt(self, row: Any) -> Any:
        """The session, or the one that it was calling, that died during a commit."""
        while row and row.sess_status == Status.ERROR and not row.lw_in_doubt:
            child = handle_from(row).progress.child
            row = read_session(self._runtime.journal, child) if child else None
        return row if row and row.lw_in_doubt else None


def require_failed(noun: str, status: str) -> None:
    if status != Status.ERROR:
        raise UsageError(
            f"{noun} is {status_word(status)}. Only what has ended in error can be restarted."
        )


def _find(instance: PlanInstance, wanted: str) -> Node:
    nodes = list(instance.tree.root.walk())
    found = [n for n in nodes if str(n.id) == wanted] or [n for n in nodes if n.name == wanted]
    if not found:
        hint = suggest(wanted, (node.name for node in nodes))
        raise UsageError(f"{instance.plan.name} has no step '{wanted}'. {hint}")
    if len(found) > 1:
        numbers = ", ".join(str(node.id) for node in found)
        raise UsageError(f"Several steps are named '{wanted}'. Give one by its number: {numbers}.")
    return found[0]
