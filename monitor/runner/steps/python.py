"""A Python function, in a process of its own so that a timeout can end it."""

import base64
import json
import logging
import pickle
import sys
from collections.abc import Iterator
from pathlib import Path

from pydantic import Field, field_validator
from sqlalchemy.exc import DBAPIError

from monitor.common.database import explain
from monitor.common.settings.values import Formula, LocalPath
from monitor.runner.connections import step_engine
from monitor.runner.orphans import end_connections
from monitor.runner.steps import python_child
from monitor.runner.steps.base import Login, ScenarioStep, StepRun, Task, TaskStatement
from monitor.runner.steps.subprocess_runner import run_subprocess
from monitor.runner.values import DialectOf, Use

log = logging.getLogger(__name__)


class PythonStep(ScenarioStep):
    """Calls a function. It may return counts and values: `{"inserts": 1, "variables": {...}}`."""

    KEY = "python"

    python: str = Field(description="`module:function`, in `folder` or installed beside Loadwatch.")
    arguments: dict[str, Formula] = Field(
        {}, alias="with", description="Its keyword arguments, as expressions."
    )
    connections: dict[str, str] = Field(
        {},
        description="Keyword arguments that get a SQLAlchemy connection, such as `db: dw`. "
        "It is committed if the function returns, and rolled back if it raises.",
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
        for key, value in self.arguments.items():
            yield Use("expression", value, ("with", key))
        for key, name in self.connections.items():
            yield Use("connection", name, ("connections", key))
            if key in self.arguments:
                yield Use("mistake", f"`with` gives {key} too. Rename one.", ("connections", key))

    def statement(self, task: Task) -> TaskStatement:
        return TaskStatement(self.python)

    def perform(self, run: StepRun) -> None:
        arguments = {name: value.evaluate(run.values) for name, value in self.arguments.items()}
        logins = {key: run.login(name) for key, name in self.connections.items()}
        plain = {key: tuple(login) for key, login in logins.items()}
        given = base64.b64encode(pickle.dumps((arguments, plain)))
        env = {python_child.ARGUMENTS: given.decode()}
        command = [sys.executable, "-P", "-u", "-X", "utf8", python_child.__file__, self.python]
        numbers: dict[str, int] = {}

        def on_report(word: str, rest: str) -> bytes | None:
            if word == "variables":
                run.assign(json.loads(rest))
            elif word == "connected" and logins:
                number, _, name = rest.partition(" ")
                numbers[name] = int(number)
            elif word == "commit" and logins:
                run.begin_commit()
                return python_child.GO_AHEAD
            return None

        try:
            run_subprocess(run, self.python, command, self.folder, env, on_report, bool(logins))
        finally:
            for login in logins.values() if run.cancel_scope.stopped else ():
                if number := numbers.pop(login.name, 0):
                    _end_statement(login, number)


def _end_statement(login: Login, number: int) -> None:
    """The server lets it run on, and keep its locks, after the function's process has ended."""
    try:
        with step_engine(*login).connect() as connection:
            end_connections(connection, login.worker_id, number)
    except DBAPIError as error:
        log.warning("A statement may still be running on %s: %s", login.name, explain(error))
