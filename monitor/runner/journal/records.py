"""What is handed between a plan, its sessions and the journal."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache
from typing import Any, TypeVar

from pydantic import TypeAdapter

from monitor.common.codes import Status
from monitor.runner.steps.base import OWN_FAILURE
from monitor.runner.values import NO_ROWS, Counts

T = TypeVar("T")

DEFAULT_AGENT = "default"


@dataclass(frozen=True, slots=True)
class RunRequest:
    """What a run is started with."""

    variables: Mapping[str, Any] = field(default_factory=dict)
    context: str | None = None
    agent: str | None = None
    due: datetime | None = None
    """The wall-clock time that it runs for; by default the present."""


@dataclass(frozen=True, slots=True)
class RunFacts:
    """What expressions know as `run`. Without a plan, `id` is that of the first session."""

    context: str
    due: datetime
    id: int | None = None
    number: int = 1
    plan: str | None = None

    @property
    def day(self) -> Any:
        return self.due.date()


@dataclass(frozen=True, slots=True)
class FailureFacts:
    """What an exception step's expressions know as `failure`."""

    step: str | None = None
    session_no: int | None = None
    session_name: str | None = None
    message: str | None = None
    cause: str | None = None


@dataclass(frozen=True, slots=True)
class LogSettings:
    sessions: str = "always"
    steps: str = "by_scenario"
    level: int = 5


@dataclass(frozen=True, slots=True)
class StoredVariables:
    """Variables as the journal keeps them: as text, and a secret by its name alone."""

    values: dict[str, str | None] = field(default_factory=dict)
    withheld: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class SessionRequest:
    """All that a session needs in order to start, in this process or another."""

    scenario: str
    version: str | None
    context: str
    agent: str
    run: RunFacts
    variables: StoredVariables
    keywords: tuple[str, ...] = ()
    logging: LogSettings = LogSettings()
    failure: FailureFacts = FailureFacts()
    parent: int | None = None
    priority: int = 0


@dataclass(frozen=True, slots=True)
class CommittedTasks:
    """The first tasks of the step in hand, whose work is final."""

    tasks: int = 0
    digest: str = ""
    counts: Counts = NO_ROWS


@dataclass(frozen=True, slots=True)
class FinishedStep:
    """A step that has succeeded, as it was defined at the time."""

    position: int
    digest: str
    counts: Counts


@dataclass(slots=True)
class Progress:
    """Where a session has got to, which is all that resuming it takes."""

    after: tuple[str, str] | None = None
    """The last step that was left behind, and the outcome that it was left by."""
    step: str | None = None
    """The step in hand."""
    committed: CommittedTasks = CommittedTasks()
    committing: CommittedTasks | None = None
    """What `committed` becomes if the commit in hand goes through. After a crash: in doubt."""
    counts: Counts = NO_ROWS
    """Of the steps left behind."""
    variables: StoredVariables = StoredVariables()
    """Those that the session has changed."""
    child: int | None = None
    executions: int = 0
    finished: dict[str, FinishedStep] = field(default_factory=dict)
    """Written only at a failure, when log settings may delete the steps' own rows."""


@dataclass(frozen=True, slots=True)
class RunResult:
    """How a session or a run ended."""

    id: int
    status: Status
    code: str = "0"
    message: str | None = None


def chain(lines: list[str], cause: str) -> str:
    """An error message in ODI's shape: from the outside in, and the cause last."""
    return "\n".join([*lines, f"Caused By: {cause}"])


def cause_of(message: str | None) -> str:
    return f"\n{message or ''}".partition("\nCaused By: ")[2]


def session_heading(name: str, number: int, code: str = OWN_FAILURE) -> str:
    return f"ODI-1217: Session {name} ({number}) fails with return code {code}."


@cache
def _adapter(kind: type[Any]) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


def dump(record: object) -> str:
    return _adapter(type(record)).dump_json(record).decode()  # type: ignore[arg-type]


def load(kind: type[T], text: str) -> T:
    record: T = _adapter(kind).validate_json(text)  # type: ignore[arg-type]
    return record
