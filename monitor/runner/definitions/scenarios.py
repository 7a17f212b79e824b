"""A scenario: ODI's package, ready to run."""

from functools import cached_property
from typing import TYPE_CHECKING

from pydantic import Field

from monitor.runner.definitions.common import Runnable
from monitor.runner.steps.base import END, ScenarioStep
from monitor.runner.steps.registry import KINDS
from monitor.runner.values import Name, one_of

if TYPE_CHECKING:
    AnyStep = ScenarioStep
else:
    AnyStep = one_of({kind.KEY: kind for kind in KINDS}, "a step")


class Scenario(Runnable):
    """Steps that run one after another, in one session."""

    version: Name = Field("001", description="Several versions of a name can exist side by side.")
    steps: tuple[AnyStep, ...] = Field(
        min_length=1,
        description="The steps. They run in order, unless `ok` or `ko` says otherwise.",
    )

    @cached_property
    def step_names(self) -> list[str]:
        return [step.name or f"Step {number}" for number, step in enumerate(self.steps, 1)]

    @cached_property
    def positions(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self.step_names)}

    def after(self, position: int, outcome: str) -> int | None:
        """The step that follows an outcome, or None where the session ends."""
        _, target = self.steps[position].paths()[outcome]
        if target is None:
            return position + 1 if outcome == "ok" and position + 1 < len(self.steps) else None
        return None if target == END else self.positions[target]
