"""What a restart does with each step, given how the earlier runs left it."""

from dataclasses import dataclass, field
from typing import Any

from monitor.common.codes import SUCCEEDED
from monitor.runner.definitions.plans import RunStep
from monitor.runner.definitions.tree import Node
from monitor.runner.journal.runs import StepHistory

_NEVER_STARTED = StepHistory()


@dataclass(frozen=True)
class InstanceHistory:
    """The earlier runs of an instance, step by step.

    Throughout, `afresh` says that a step above restarts all of its children.
    """

    steps: dict[int, StepHistory] = field(default_factory=dict)
    sessions: dict[int, Any] = field(default_factory=dict)
    """The rows of the sessions of steps that are not done."""
    forced: dict[int, str] = field(default_factory=dict)
    """By session, the restart type that replaces its step's own."""

    def of(self, node: Node) -> StepHistory:
        return self.steps.get(node.id, _NEVER_STARTED)

    def skips(self, node: Node, afresh: bool) -> bool:
        earlier = self.of(node)
        if earlier.is_marked or afresh:
            return earlier.is_marked
        session = self.sessions.get(earlier.session or 0)
        has_succeeded = session is not None and session.sess_status in SUCCEEDED
        return earlier.is_done or earlier.is_session_done or has_succeeded

    def resumes(self, node: Node, afresh: bool) -> tuple[Any, str] | None:
        """The session to take up again, and how."""
        assert isinstance(node.step, RunStep)
        number = self.of(node).session or 0
        restart = self.forced.get(number, node.step.restart)
        if afresh or restart == "new_session" or number not in self.sessions:
            return None
        return self.sessions[number], restart

    def branch(self, case: Node, afresh: bool) -> Node | None:
        """The branch that a case took, and takes again."""
        taken = max(case.children, key=lambda branch: self.of(branch).run, default=None)
        return taken if taken and self.of(taken).run and not afresh else None


def restarts_all(node: Node) -> bool:
    return vars(node.step).get("restart") == "all"
