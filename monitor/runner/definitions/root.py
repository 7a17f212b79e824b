"""One file of definitions."""

from pydantic import Field

from monitor.runner.definitions.plans import Plan
from monitor.runner.definitions.scenarios import Scenario
from monitor.runner.variables import Variable
from monitor.settings.values import Model


class Definitions(Model):
    """A file below `runner.definitions`. Any file can hold any of these sections."""

    variables: tuple[Variable, ...] = Field((), description="Visible in every file.")
    scenarios: tuple[Scenario, ...] = Field((), description="What a session runs.")
    plans: tuple[Plan, ...] = Field((), description="Trees of scenarios.")
