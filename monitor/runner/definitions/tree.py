"""A plan as numbered nodes, in the order in which it is written."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from monitor.common.plan_tree import StepType
from monitor.runner.definitions.plans import (
    Branch,
    CaseStep,
    ParallelStep,
    Plan,
    RunStep,
    SerialStep,
    Switchable,
    When,
)

Place = tuple[str | int, ...]


@dataclass(slots=True, eq=False)
class Node:
    """A step of a plan's definition, with its number."""

    id: int
    type: StepType
    name: str
    step: Switchable
    place: Place
    """Its location in the plan's definition."""
    children: list["Node"] = field(default_factory=list)

    def walk(self, enabled_only: bool = False) -> Iterator["Node"]:
        if self.step.enabled or not enabled_only:
            yield self
            for child in self.children:
                yield from child.walk(enabled_only)


class Tree:
    """Numbers the steps of a plan's definition: the root's first, and then the exceptions'."""

    def __init__(self, plan: Plan) -> None:
        self.nodes: list[Node] = []
        self.root = self._add(plan.root, ("root",), "root_step")
        self.exceptions = {
            name: self._add(branch, ("exceptions", name), name)
            for name, branch in plan.exceptions.items()
        }

    def _add(self, step: Switchable, place: Place, name: str | None = None) -> Node:
        code, default_name, groups = _parts(step, is_exception=name is not None)
        node = Node(len(self.nodes) + 1, code, step.name or name or default_name, step, place)
        self.nodes.append(node)
        for key, children in groups.items():
            for index, child in enumerate(children):
                within = (key,) if key == "else" else (key, index)
                node.children.append(self._add(child, place + within))
        return node


def _parts(
    step: Switchable, is_exception: bool
) -> tuple[StepType, str, dict[str, tuple[Switchable, ...]]]:
    match step:
        case RunStep():
            return StepType.RUN, step.run, {}
        case SerialStep():
            return StepType.SERIAL, "Serial", {"serial": step.serial}
        case ParallelStep():
            return StepType.PARALLEL, "Parallel", {"parallel": step.parallel}
        case CaseStep():
            otherwise = (step.otherwise,) if step.otherwise else ()
            return StepType.CASE, f"Case {step.case}", {"when": step.when, "else": otherwise}
        case When():
            return StepType.WHEN, f"When {step.test}", {"then": step.then}
    assert isinstance(step, Branch)
    return StepType.EXCEPTION if is_exception else StepType.ELSE, "Else", {"steps": step.steps}
