"""A plan's instance, its runs, and the log of its steps."""

import json
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any
from uuid import uuid4

from sqlalchemy import Connection, bindparam, func, select, update

from monitor.common.codes import SUCCEEDED, Status
from monitor.common.errors import UsageError
from monitor.common.masking import MASK
from monitor.runner.definitions.plans import Plan, PlanStep, RunStep
from monitor.runner.definitions.tree import Node, Tree
from monitor.runner.journal import tables
from monitor.runner.journal.records import RunFacts, RunResult, StoredVariables, chain, dump, load
from monitor.runner.journal.session_log import Disowned
from monitor.runner.journal.sessions import PlanStepLink, user_name
from monitor.runner.journal.store import Journal, Row, draw_number, put
from monitor.runner.steps.base import OWN_FAILURE

_run, _log, _steps = tables.run, tables.plan_step_log, tables.plan_step
_RESTART_CODES = {
    ("SE", "failure"): "SF",
    ("SE", "all"): "SC",
    ("PA", "failed"): "PF",
    ("PA", "all"): "PA",
    ("RS", "new_session"): "RN",
    ("RS", "failed_step"): "RS",
    ("RS", "failed_task"): "RT",
}


@dataclass(frozen=True, slots=True)
class RunParameters:
    """What an instance was started with, and every restart of it starts with."""

    facts: RunFacts
    agent: str
    variables: StoredVariables


@dataclass(frozen=True, slots=True)
class PlanInstance:
    id: int
    plan: Plan
    tree: Tree
    parameters: RunParameters


@dataclass(slots=True)
class StepHistory:
    """What the runs so far say of one step."""

    run: int = 0
    is_done: bool = False
    is_marked: bool = False
    session: int | None = None
    variables: dict[str, str | None] | None = None


def add_instance(
    journal: Journal, connection: Connection, plan: Plan, parameters: RunParameters
) -> PlanInstance:
    instance, now = (
        PlanInstance(draw_number(connection), plan, Tree(plan), parameters),
        journal.date(),
    )
    row = {
        "i_lp_inst": instance.id,
        "global_id": str(uuid4()),
        "load_plan_name": plan.name,
        "context_code": parameters.facts.context,
        "lagent_name": parameters.agent,
        "sess_keywords": ",".join(plan.keywords) or None,
        "first_date": now,
        "last_date": now,
        "lw_folder": plan.folder,
        "lw_keep_seconds": plan.keep,
        "lw_plan": plan.model_dump_json(by_alias=True, exclude_unset=True, exclude={"schedule"}),
        "lw_start": dump(parameters),
    }
    put(connection, tables.instance, row)
    places = {
        child.id: (node.id, order)
        for node in instance.tree.nodes
        for order, child in enumerate(node.children)
    }
    rows = [_step_row(instance.id, n, *places.get(n.id, (None, 0))) for n in instance.tree.nodes]
    put(connection, _steps, rows)
    return instance


def _step_row(instance: int, node: Node, parent: int | None, order: int) -> Row:
    step = node.step
    return {
        "i_lp_inst": instance,
        "i_lp_step": node.id,
        "par_i_lp_step": parent,
        "step_order": order,
        "lp_step_name": node.name,
        "lp_step_type": node.type,
        "ind_enabled": "1" if step.enabled else "0",
        "restart_type": _RESTART_CODES.get((node.type, vars(step).get("restart", ""))),
        "except_behavior": step.exception_behavior[0].upper()
        if isinstance(step, PlanStep)
        else None,
        "scen_name": step.run if isinstance(step, RunStep) else None,
        "scen_version": (step.version or "-1") if isinstance(step, RunStep) else None,
    }


def read_instance(journal: Journal, number: int) -> PlanInstance | None:
    query = select(tables.instance).where(tables.instance.c.i_lp_inst == number)
    with journal.reading() as connection:
        row = connection.execute(query).first()
    if row is None:
        return None
    plan = Plan.model_validate(json.loads(row.lw_plan))
    return PlanInstance(number, plan, Tree(plan), load(RunParameters, row.lw_start))


def latest_run(connection: Connection, instance: int) -> Any:
    query = select(_run).where(_run.c.i_lp_inst == instance).order_by(_run.c.nb_run.desc())
    return connection.execute(query.limit(1)).first()


def read_history(journal: Journal, instance: int) -> dict[int, StepHistory]:
    history: dict[int, StepHistory] = {}
    values = tables.variable_log
    with journal.reading() as connection:
        logged = select(_log).where(_log.c.i_lp_inst == instance).order_by(_log.c.nb_run)
        for row in connection.execute(logged):
            step = history.setdefault(row.i_lp_step, StepHistory())
            step.run, step.session = row.nb_run, row.sess_no or step.session
            step.is_done = row.status in (*SUCCEEDED, Status.DONE_EARLIER) or bool(row.lw_ignored)
        logged = select(values).where(values.c.i_lp_inst == instance).order_by(values.c.nb_run)
        for row in connection.execute(logged):
            step = history.setdefault(row.i_lp_step, StepHistory())
            step.variables = (step.variables or {}) | {row.var_name: row.var_value}
        marked = select(_steps.c.i_lp_step).where(_steps.c.lw_marked_complete)
        for step_id in connection.scalars(marked.where(_steps.c.i_lp_inst == instance)):
            history.setdefault(step_id, StepHistory()).is_marked = True
    return history


class RunLog:
    """Writes one run. Each change is committed at once."""

    def __init__(self, journal: Journal, instance: PlanInstance, number: int) -> None:
        self.instance, self.number = instance, number
        self.ticket = 0
        self._journal = journal
        self._began = journal.clock()
        self._key = {"i_lp_inst": instance.id, "nb_run": number}
        self._if_still_ours = update(_run).where(
            _run.c.i_lp_inst == bindparam("instance", instance.id),
            _run.c.nb_run == bindparam("number", number),
            _run.c.end_date.is_(None),
        )

    def open(self, connection: Connection, worker: str, complete: Collection[int] = ()) -> None:
        """Adds the run's row. `complete` are steps that no run shall repeat from now on."""
        instance, now = self.instance, self._journal.date()
        self.ticket = instance.id
        if self.number > 1:
            self.ticket = draw_number(connection)  # Also keeps a second restart out meanwhile.
            latest = select(func.max(_run.c.nb_run)).where(_run.c.i_lp_inst == instance.id)
            if connection.scalar(latest) != self.number - 1:
                raise UsageError(
                    f"Instance {instance.id} has just been restarted by somebody else."
                )
            put(connection, tables.instance, {"i_lp_inst": instance.id, "last_date": now})
        parameters = instance.parameters
        row = {
            "global_id": str(uuid4()),
            "load_plan_name": instance.plan.name,
            "context_code": parameters.facts.context,
            "lagent_name": parameters.agent,
            "user_name": user_name(),
            "status": Status.WAITING if instance.plan.concurrency else Status.RUNNING,
            **dict.fromkeys(("start_date", "first_date", "last_date"), now),
            "lw_worker": worker,
            "lw_ticket": self.ticket,
            "lw_process": parameters.variables.values.get("PROCESS"),
            "lw_entity": parameters.variables.values.get("ENTITY"),
        }
        put(connection, _run, self._key | row)
        mark = {"i_lp_inst": instance.id, "lw_marked_complete": True}
        put(connection, _steps, [mark | {"i_lp_step": step} for step in complete])

    def admit(self) -> None:
        self._began = self._journal.clock()
        with self._journal.writing() as connection:
            self._update(connection, {"status": Status.RUNNING, "start_date": self._journal.date()})

    def finish(self, result: RunResult) -> None:
        with self._journal.writing() as connection:
            self._update(
                connection, self._ending(self._began, result.status, result.code, result.message)
            )

    def link(self, node: Node, handling: Node | None = None) -> PlanStepLink:
        """The row of a step; of one in an exception, for the failed step that it is `handling`."""
        if handling is None:
            return PlanStepLink(_log, self._key | {"i_lp_step": node.id})
        key = {"i_lp_step": handling.id, "i_lp_step_except": node.id}
        return PlanStepLink(tables.exception_log, self._key | key)

    def begin_step(self, link: PlanStepLink) -> None:
        self._write(link, {"status": Status.RUNNING, "start_date": self._journal.date()})

    def end_step(
        self,
        link: PlanStepLink,
        began: float,
        status: Status,
        code: str = "0",
        message: str | None = None,
    ) -> None:
        values = self._ending(began, status, code, message)
        self._write(link, values | {"start_date": self._journal.date(began)})

    def mark_ignored(self, link: PlanStepLink) -> None:
        self._write(link, {"lw_ignored": True})

    def skip(self, nodes: Iterable[Node]) -> None:
        now = self._journal.date()
        row = self._key | {"status": Status.DONE_EARLIER, "start_date": now, "end_date": now}
        with self._journal.writing() as connection:
            put(connection, _log, [row | {"i_lp_step": node.id} for node in nodes])

    def note_variables(self, node: Node, variables: StoredVariables) -> None:
        row = self._key | {"i_lp_step": node.id, "start_date": self._journal.date()}
        values = variables.values | dict.fromkeys(variables.withheld, MASK)
        rows = [row | {"var_name": name, "var_value": value} for name, value in values.items()]
        with self._journal.writing() as connection:
            put(connection, tables.variable_log, rows)

    def _ending(self, began: float, status: Status, code: str, message: str | None) -> Row:
        now = self._journal.clock()
        return {
            "status": status,
            "return_code": code,
            "error_message": message and self._journal.text(message),
            "end_date": self._journal.date(now),
            "duration": max(0, now - began),
        }

    def _write(self, link: PlanStepLink, values: Row) -> None:
        with self._journal.writing() as connection:
            self._update(connection, {})
            put(connection, link.table, link.key | values)

    def _update(self, connection: Connection, values: Row) -> None:
        values = values | {"last_date": self._journal.date()}
        if not connection.execute(self._if_still_ours, values).rowcount:
            raise Disowned(f"The run of instance {self.instance.id} was ended by another process.")


def abandon_run(journal: Journal, connection: Connection, row: Any, cause: str) -> bool:
    """Ends in error a run that nobody coordinates. Its sessions end their own steps."""
    now = journal.date()
    heading = f'ODI-1519: Serial step "root_step" of {row.load_plan_name} was not finished.'
    ending = {
        "status": Status.ERROR,
        "return_code": OWN_FAILURE,
        "error_message": chain([heading], cause),
        "end_date": now,
    }

    def unfinished(table: Any) -> Any:
        this_run = (table.c.i_lp_inst == row.i_lp_inst) & (table.c.nb_run == row.nb_run)
        return update(table).where(this_run, table.c.end_date.is_(None)).values(ending)

    times = {"last_date": now, "duration": journal.seconds_since(row.start_date)}
    if not connection.execute(unfinished(_run).values(times)).rowcount:
        return False
    for table in (_log, tables.exception_log):
        connection.execute(unfinished(table).where(table.c.sess_no.is_(None)))
    return True
