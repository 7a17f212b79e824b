"""The concurrency limit. The journal's unfinished rows are the queue, so it spans processes."""

from collections.abc import Callable

from sqlalchemy import Select, select

from monitor.common.codes import Status
from monitor.runner.cancellation import CancelScope
from monitor.runner.definitions.plans import Plan
from monitor.runner.definitions.scenarios import Scenario
from monitor.runner.journal import tables
from monitor.runner.journal.store import Journal


def wait_for_admission(
    journal: Journal,
    runnable: Plan | Scenario,
    ticket: int,
    cancel_scope: CancelScope,
    clear_dead: Callable[[], object],
) -> str | None:
    """Returns once it may run, or with the cause for which it may not."""
    settings = runnable.concurrency
    while settings and not cancel_scope.stopped:
        clear_dead()
        with journal.reading() as connection:
            ahead = connection.scalars(_ahead(runnable, ticket)).all()
        if len(ahead) < settings.limit:
            return None
        if settings.violation == "error":
            noun = "instance" if isinstance(runnable, Plan) else "session"
            return (
                f"The concurrency limit of {runnable.name} is {settings.limit}, and {noun} "
                f"{', '.join(map(str, ahead[:10]))} is in the way."
            )
        cancel_scope.sleep(settings.poll)
    return cancel_scope.stopped.cause if cancel_scope.stopped else None


def _ahead(runnable: Plan | Scenario, ticket: int) -> Select[int]:
    """Those that run, and those that have waited longer."""
    if isinstance(runnable, Plan):
        run = tables.run.c
        query = select(run.i_lp_inst).where(
            tables.UNFINISHED_RUN, run.load_plan_name == runnable.name
        )
        status, tickets = run.status, run.lw_ticket
    else:
        session = tables.session.c
        same = (session.scen_name == runnable.name) & (session.scen_version == runnable.version)
        query = select(session.sess_no).where(tables.UNFINISHED_SESSION, same)
        status, tickets = session.sess_status, session.lw_ticket
    is_earlier = (status == Status.WAITING) & (tickets < ticket)
    return query.where((status == Status.RUNNING) | is_earlier).order_by(tickets)
