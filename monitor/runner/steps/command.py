"""An operating-system command, run without a shell."""

import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

from pydantic import Discriminator, Field, Tag

from monitor.common.settings.values import Formula, LocalPath, Model, Texts
from monitor.runner.steps.base import ScenarioStep, StepFailed, StepRun, Task, TaskStatement
from monitor.runner.steps.subprocess_runner import run_subprocess
from monitor.runner.values import DialectOf, Use


class Computed(Model):
    """A whole argument or environment value that comes from an expression."""

    value: Formula = Field(description="An expression, such as a variable's name.")


def _form(argument: Any) -> str:
    return "<computed>" if isinstance(argument, dict | Computed) else "<text>"


Argument = Annotated[
    Annotated[str, Tag("<text>")] | Annotated[Computed, Tag("<computed>")], Discriminator(_form)
]


class CommandStep(ScenarioStep):
    """Runs a program. A line of output such as `::loadwatch inserts=12` adds to the counts."""

    KEY = "command"
    STEP_TYPE = "OE"

    command: tuple[Argument, ...] = Field(
        min_length=1, description="The program and its arguments: texts, or `{value: EXPRESSION}`."
    )
    env: dict[str, Argument] = Field({}, description="Added to the runner's own environment.")
    sets: Texts = Field(
        (), description="The variables that it may set, with a line `::loadwatch set NAME=VALUE`."
    )
    folder: LocalPath = Field(
        Path(), validate_default=True, description="Where it runs. By default this file's folder."
    )

    def uses(self, dialect_of: DialectOf) -> Iterator[Use]:
        yield from (Use("variable", name, "sets") for name in self.sets)
        for key, arguments in (("command", self.command), ("env", self.env.values())):
            yield from (
                Use("expression", a.value, key) for a in arguments if not isinstance(a, str)
            )

    def statement(self, task: Task) -> TaskStatement:
        words = (
            shlex.quote(word) if isinstance(word, str) else f"{{{word.value.source}}}"
            for word in self.command
        )
        return TaskStatement(" ".join(words))

    def perform(self, run: StepRun) -> None:
        def text(argument: str | Computed) -> str:
            value = argument if isinstance(argument, str) else argument.value.evaluate(run.values)
            return "" if value is None else str(value)

        arguments = [text(argument) for argument in self.command]
        env = {name: text(value) for name, value in self.env.items()}
        assigned: dict[str, str] = {}

        def on_report(word: str, assignment: str) -> None:
            if word == "set":
                name, _, value = assignment.partition("=")
                assigned[name] = value

        run_subprocess(run, arguments[0], arguments, self.folder, env, on_report)
        for name in assigned.keys() - set(self.sets):
            raise StepFailed(
                f"{arguments[0]} set '{name[:80]}', which the step's `sets` does not list."
            )
        if assigned:
            run.assign(assigned)
