"""Rule states in the table `concerns`. Their JSON leaves out what has its default value."""

from collections.abc import Collection, Mapping
from dataclasses import MISSING, fields
from functools import cache
from typing import Any

from sqlalchemy import Connection, delete, select

from monitor.common.rows import upsert
from monitor.watcher.alerts.rule_states import EscalationTimer, Failure, RuleState, RuleStates
from monitor.watcher.alerts.work import Dating, Execution, Place
from monitor.watcher.state.store import chunks
from monitor.watcher.state.tables import concerns


def load_rule_states(connection: Connection, repository: str) -> RuleStates:
    query = select(concerns.c.value).where(concerns.c.repository == repository)
    return RuleStates(map(_state_from, connection.scalars(query.order_by(concerns.c.id))))


def save_rule_states(
    connection: Connection, repository: str, states: RuleStates, changed: Collection[int]
) -> None:
    """Those of the changed ids that `states` no longer has are deleted."""
    kept = [state for id_ in changed if (state := states.by_id(id_))]
    rows = [
        {"id": s.id, "job_id": s.job_id, "repository": repository, "value": _state_document(s)}
        for s in kept
    ]
    upsert(connection, concerns, rows)
    for chunk in chunks([id_ for id_ in changed if states.by_id(id_) is None]):
        connection.execute(delete(concerns).where(concerns.c.id.in_(chunk)))


def old_unresolved_findings(connection: Connection, before: float) -> list[int]:
    """The ids of the findings from before that time that a rule state of any repository lists."""
    documents = connection.scalars(select(concerns.c.value))
    return [f["finding_id"] for its in documents for f in its["failures"] if f["at"] < before]


def _state_document(state: RuleState) -> dict[str, Any]:
    failures = [
        _document(failure)
        | ({"execution": _document(failure.execution)} if failure.execution else {})
        | ({"containers": list(map(_document, failure.containers))} if failure.containers else {})
        for failure in state.failures
    ]
    timers = {"timers": list(map(_document, state.timers))} if state.timers else {}
    return _document(state) | {"failures": failures, "receivers": state.receivers} | timers


def _document(record: Any) -> dict[str, Any]:
    values = (
        (name, getattr(record, name), default) for name, default in _defaults(record.__class__)
    )
    return {name: value for name, value, default in values if value != default}


@cache
def _defaults(kind: Any) -> list[tuple[str, object]]:
    return [
        (f.name, f.default if f.default_factory is MISSING else f.default_factory())
        for f in fields(kind)
    ]


def _state_from(document: Mapping[str, Any]) -> RuleState:
    state = RuleState(**document)
    state.place = Place(*state.place)
    state.failures = list(map(_failure_from, document["failures"]))
    state.timers = [EscalationTimer(**timer) for timer in document.get("timers", ())]
    return state


def _failure_from(document: Mapping[str, Any]) -> Failure:
    failure = Failure(**document)
    failure.execution = _execution_from(document["execution"]) if failure.execution else None
    failure.containers = list(map(_execution_from, document.get("containers", ())))
    return failure


def _execution_from(document: dict[str, Any]) -> Execution:
    place, dating = Place(*document.get("place", ())), Dating(document.get("dating", Dating.SURE))
    values: dict[str, Any] = document | {"place": place, "dating": dating}
    return Execution(**values)
