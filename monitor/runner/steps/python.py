"""A Python function, in a process of its own so that a timeout can end it."""

import base64
import pickle
import sys
from collections.abc import Iterator
from pathlib import Path

from pydantic import Field, field_validator

from monitor.common.settings.values import Formula, LocalPath
from monitor.runner.steps import python_child
from monitor.runner.steps.base import ScenarioStep, StepRun, Task, TaskStatement
from monitor.runner.steps.subprocess_runner import run_subprocess
from monitor.runner.values import DialectOf, Use


class PythonStep(ScenarioStep):
    """Calls a function. It may return counts, such as `{"inserts": 12}`."""

    KEY = "python"

    python: str = Field(description="`module:function`, in `folder` or installed beside Loadwatch.")
    arguments: dict[str, Formula] = Field(
        {}, alias="with", description="Its keyword arguments, as expressions."
    )
    folder: LocalPath = Field(
        Path(), validate_default=True, description="Where it runs. By default this file's folder."
    )

    @field_validator("python")
    @classmethod
    def _names_a_function(cls, target: str) -> str:
        module, _, function = target.partition(":")
        if not all(part.isidentifier() for part in [*module.split("."), function]):
            raise ValueError(f"'{target}' does not name a function. Write module:function.")
        return target

    def uses(self, dialect_of: DialectOf) -> Iterator[Use]:
        return (Use("expression", value, ("with", key)) for key, value in self.arguments.items())

    def statement(self, task: Task) -> TaskStatement:
        return TaskStatement(self.python)

    def perform(self, run: StepRun) -> None:
        arguments = {name: value.evaluate(run.values) for name, value in self.arguments.items()}
        env = {python_child.ARGUMENTS: base64.b64encode(pickle.dumps(arguments)).decode()}
        command = [sys.executable, "-P", "-u", "-X", "utf8", python_child.__file__, self.python]
        run_subprocess(run, self.python, command, self.folder, env)
