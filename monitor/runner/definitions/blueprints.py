"""A scenario made ready for one session: its steps, their tasks, and digests to know them by."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from monitor.runner.definitions.scenarios import Scenario
from monitor.runner.steps.base import ScenarioStep, Task
from monitor.runner.values import DialectOf

# Changing these does not change what a finished step has done.
_NOT_THE_WORK = {*ScenarioStep.model_fields, "if_true", "if_false", "folder", "sql_file"}


@dataclass(frozen=True, slots=True)
class PlannedStep:
    name: str
    step: ScenarioStep
    tasks: Sequence[Task]
    digest: str

    def digest_of_first(self, count: int) -> str:
        return _digest(task.text or self.digest for task in self.tasks[:count])


@dataclass(frozen=True, slots=True)
class Blueprint:
    number: int
    """Its SB_NO, which follows from its content."""
    scenario: Scenario
    steps: Sequence[PlannedStep]


def blueprint_of(scenario: Scenario, dialect_of: DialectOf) -> Blueprint:
    """Raises ValueError if a step's SQL cannot be read."""
    steps = []
    for name, step in zip(scenario.step_names, scenario.steps, strict=True):
        tasks = step.tasks(dialect_of)
        work = step.model_dump_json(exclude=_NOT_THE_WORK)
        steps.append(PlannedStep(name, step, tasks, _digest([work, *(t.text for t in tasks)])))
    whole = _digest([scenario.name, scenario.version, *(s.name + s.digest for s in steps)])
    return Blueprint(int(whole[:15], 16), scenario, steps)


def _digest(texts: Iterable[str]) -> str:
    return hashlib.sha256("\0".join(texts).encode(errors="replace")).hexdigest()[:32]
