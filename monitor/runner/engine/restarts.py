"""Works out what a restart will do, and refuses an unsafe one before anything is written."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from sqlalchemy import Connection

from monitor.common.codes import Status, status_word
from monitor.common.errors import UsageError, suggest
from monitor.runner.definitions.plans import CaseStep, RunStep
from monitor.runner.definitions.scenarios import Scenario
from monitor.runner.definitions.tree import Node
from monitor.runner.engine.collisions import (
    PendingWork,
    edit_notes,
    instance_collision,
    session_collision,
)
from monitor.runner.engine.history import InstanceHistory, restarts_all
from monitor.runner.engine.recovery import end_statements
from monitor.runner.engine.resuming import (
    called_sessions,
    has_child_done,
    has_nothing_left,
    has_only_deleted,
    must_resume,
    next_position,
    resumed,
)
from monitor.runner.engine.runtime import Runtime, Values
from monitor.runner.journal.runs import (
    PlanInstance,
    RunParameters,
    StepHistory,
    parameters_of,
    read_history,
)
from monitor.runner.journal.sessions import handle_from, read_session, read_sessions, settle_doubt
from monitor.runner.journal.workers import read_beats


@dataclass(frozen=True)
class RestartOptions:
    """What the user decides for a restart."""

    complete: Sequence[str] = ()
    """Plan steps, by name or number, that are not to be run again."""
    in_doubt: str | None = None
    """`committed` or `repeat`."""
    new_sessions: bool = False
    variables: Mapping[str, str] = field(default_factory=dict)
    """Corrections, and secrets that are given again."""
    force: bool = False


@dataclass(frozen=True)
class RestartAction:
    """One line of `restart --preview`."""

    step: int | None
    name: str
    action: Literal["skip", "run", "resume", "depends", "refuse", "note"]
    detail: str
    in_doubt: bool = False


@dataclass(frozen=True)
class Restart:
    """What the restart of one instance or session will do. Nothing has been written yet."""

    runtime: Runtime
    number: int
    name: str
    options: RestartOptions
    given: Values
    """The options' variables, converted."""
    actions: list[RestartAction]
    scenarios: list[Scenario]
    """Those that it may run."""
    doubtful: list[Any]
    """The rows of the sessions that died during a commit."""
    collision: str | None
    """Why it could double data, which only --force allows."""
    parameters: RunParameters
    """With the corrections. For a session, those of its request."""
    notes: list[str] = field(default_factory=list)
    instance: PlanInstance | None = None
    run_number: int = 0
    history: InstanceHistory = field(default_factory=InstanceHistory)
    complete: list[int] = field(default_factory=list)
    guard: Callable[[Connection], None] | None = None
    """Raises if another restart of the same work has begun since this one was worked out."""

    @property
    def refusal(self) -> str | None:
        return None if self.options.force else self.collision

    @property
    def warnings(self) -> list[str]:
        return (
            [*self.notes, self.collision] if self.collision and self.options.force else self.notes
        )

    def preview(self) -> list[RestartAction]:
        refusals = [RestartAction(None, self.name, "refuse", self.refusal)] if self.refusal else []
        notes = [RestartAction(None, self.name, "note", note) for note in self.warnings]
        return [*refusals, *self.actions, *notes]


def plan_session_restart(runtime: Runtime, row: Any, options: RestartOptions) -> Restart:
    if options.complete or options.new_sessions:
        raise UsageError("--complete and --new-sessions are for plans, and this is a session.")
    planner, request = (
        _RestartPlanner(runtime, options, InstanceHistory()),
        handle_from(row).request,
    )
    action = planner.resuming(None, row.sess_name, row, "failed_task")
    parameters = _corrected(runtime, parameters_of(request), planner.given)
    return Restart(
        runtime=runtime,
        number=row.sess_no,
        name=row.sess_name,
        options=options,
        given=planner.given,
        actions=[action],
        scenarios=planner.scenarios,
        doubtful=planner.doubtful,
        collision=session_collision(runtime, row),
        parameters=parameters,
    )


def plan_instance_restart(
    runtime: Runtime, instance: PlanInstance, run_number: int, options: RestartOptions
) -> Restart:
    steps = read_history(runtime.journal, instance.id)
    complete = [_find(instance, name).id for name in options.complete]
    for step in complete:
        steps.setdefault(step, StepHistory()).is_marked = True
    wanted = {step.session for step in steps.values() if not step.is_done}
    history = InstanceHistory(steps, read_sessions(runtime.journal, instance.id, wanted))
    planner = _RestartPlanner(runtime, options, history)
    actions = list(planner.walk(instance.tree.root, afresh=False, is_certain=True))
    instance = replace(instance, parameters=_corrected(runtime, instance.parameters, planner.given))
    runtime.restored(
        instance.parameters.variables, planner.given
    )  # Refuses if a secret is missing.
    return Restart(
        runtime=runtime,
        number=instance.id,
        name=instance.plan.name,
        options=options,
        given=planner.given,
        actions=actions,
        scenarios=planner.scenarios,
        doubtful=planner.doubtful,
        collision=instance_collision(runtime, instance, _pending(instance, history, actions)),
        parameters=instance.parameters,
        notes=list(edit_notes(runtime, instance)),
        instance=instance,
        run_number=run_number,
        history=history,
        complete=complete,
    )


def _pending(
    instance: PlanInstance, history: InstanceHistory, actions: Sequence[RestartAction]
) -> Iterator[PendingWork]:
    """The steps that a run by hand may have done. Of several with one scenario, the failed ones."""
    due = {action.step for action in actions if action.action != "skip"}
    nodes = [(n, n.step) for n in instance.tree.root.walk() if isinstance(n.step, RunStep)]
    uses = Counter(step.run for _, step in nodes)
    for node, step in nodes:
        session = history.of(node).session
        # A step that is done runs again only under `restart: all`, which asks for that.
        if node.id in due and not history.skips(node, False) and (session or uses[step.run] == 1):
            context = step.context or instance.parameters.facts.context
            yield PendingWork(node.id, step.run, context, session or instance.id)


def settle_doubts(restart: Restart) -> InstanceHistory:
    """Journals the user's word on steps in doubt, or refuses to go on without it."""
    runtime, doubtful, decision = restart.runtime, restart.doubtful, restart.options.in_doubt
    living = {beat.worker_id for beat in read_beats(runtime.journal)} if doubtful else set()
    for row in (row for row in doubtful if row.lw_worker not in living):
        if problem := end_statements(runtime.journal, runtime.databases, row):
            raise UsageError(
                f"{problem} Restart when it has ended, and look at the data only then."
            )
    if doubtful and not decision:
        steps = "; ".join(map(_doubtful_commit, doubtful))
        raise UsageError(
            f"In doubt: {steps}. The commit was under way, and may or may not have taken "
            "effect. Look at the data, then restart with `--in-doubt committed` to go on "
            "after it, or `--in-doubt repeat` to run it again."
            + " To decide each apart, restart its session first."
            * (len(doubtful) > 1)
        )
    sessions = dict(restart.history.sessions)
    for row in doubtful:
        settle_doubt(runtime.journal, row, is_committed=decision == "committed")
        if row.sess_no in sessions:
            sessions[row.sess_no] = read_session(runtime.journal, row.sess_no)
    return replace(restart.history, sessions=sessions)


def _doubtful_commit(row: Any) -> str:
    progress = handle_from(row).progress
    place = f"step {progress.step} of session {row.sess_name} ({row.sess_no})"
    if progress.committed.tasks:
        return f"{place}, from its task {progress.committed.tasks + 1}"
    return place


def _corrected(runtime: Runtime, parameters: RunParameters, given: Values) -> RunParameters:
    for name in given.keys() & {"PROCESS", "ENTITY"}:
        raise UsageError(f"A restart cannot change {name}, as that is other work. Use `run`.")
    stored, remaining = runtime.stored(given), parameters.remaining
    return replace(
        parameters,
        variables=parameters.variables | stored,
        given=tuple(dict.fromkeys((*parameters.given, *given))),
        corrected=tuple(dict.fromkeys((*parameters.corrected, *stored.values))),
        remaining=remaining and replace(remaining, variables=remaining.variables | stored),
    )


class _RestartPlanner:
    """Decides, step by step, what is skipped, run or resumed, and collects what that involves."""

    def __init__(self, runtime: Runtime, options: RestartOptions, history: InstanceHistory) -> None:
        self._runtime, self._options, self._history = runtime, options, history
        self.given = runtime.converted_input(options.variables)
        self.scenarios: list[Scenario] = []
        self.doubtful: list[Any] = []

    def walk(self, node: Node, afresh: bool, is_certain: bool) -> Iterator[RestartAction]:
        history = self._history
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
                yield from self.walk(child, afresh, is_certain)

    def _running(self, node: Node, step: RunStep, afresh: bool, is_certain: bool) -> RestartAction:
        history = self._history
        # Under `restart: all` the step is repeated whatever it did, so no doubt matters.
        row = None if afresh else history.sessions.get(history.of(node).session or 0)
        doubtful = self._in_doubt(row) if row else None
        if row:
            history.forced[row.sess_no] = self._restart_type(step, row, bool(doubtful))
        if earlier := history.resumes(node, afresh):
            return self.resuming(node.id, node.name, *earlier)
        self.doubtful += [doubtful] if doubtful else []
        if step.run in self._runtime.catalog.scenarios:
            self.scenarios += self._runtime.catalog.scenarios[step.run].values()
        if not is_certain:
            return RestartAction(node.id, node.name, "depends", "runs if its branch is taken")
        detail = "again, in a new session" if history.of(node).session else "has not run yet"
        if row and (last_done := handle_from(row).progress.after):
            detail += f", repeating its steps up to {last_done[0]}"
        return RestartAction(node.id, node.name, "run", detail, bool(doubtful))

    def _restart_type(self, step: RunStep, row: Any, is_in_doubt: bool) -> str:
        """The step's own type, unless that would repeat work which nobody has asked to repeat."""
        runtime, handle = self._runtime, handle_from(row)
        if is_in_doubt and self._options.in_doubt == "committed":
            return "failed_task"
        if self._options.new_sessions:
            return "new_session"
        if has_nothing_left(runtime, handle):
            return "failed_task"
        if "restart" in step.model_fields_set:
            return step.restart
        if row.lw_in_doubt and has_only_deleted(runtime, handle):
            return "new_session"  # Deleting again is harmless, and undoes the commit in doubt.
        if (
            is_in_doubt
            or must_resume(handle, row.error_message)
            or has_child_done(runtime, handle.progress)
        ):
            return "failed_task"
        return step.restart

    def resuming(self, step: int | None, name: str, row: Any, restart: str) -> RestartAction:
        runtime = self._runtime
        handle = resumed(runtime, row, restart)
        runtime.restored(handle.request.variables, self.given)
        runtime.restored(handle.progress.variables, self.given)
        scenario = runtime.catalog.scenario(handle.request.scenario, handle.request.version)
        self.scenarios.append(scenario)
        position = next_position(scenario, handle.progress)
        place = "its end" if position is None else f"step {scenario.step_names[position]}"
        if tasks := handle.progress.committed.tasks:
            place += f", task {tasks + 1}"
        if doubtful := self._in_doubt(row):
            self.doubtful.append(doubtful)
        detail = f"session {row.sess_no} at {place}"
        return RestartAction(step, name, "resume", detail, bool(doubtful))

    def _in_doubt(self, row: Any) -> Any:
        """The session, or one that it was calling, that died during a commit."""
        chain = [row, *called_sessions(self._runtime, handle_from(row).progress)]
        return next((session for session in chain if session.lw_in_doubt), None)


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
