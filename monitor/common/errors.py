"""Errors that reach the user as a message and an exit status, never as a traceback."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path


class LoadwatchError(Exception):
    """The work failed."""

    exit_status = 1


class UsageError(LoadwatchError):
    """The request, the configuration or a definition is wrong."""

    exit_status = 2


@dataclass(frozen=True)
class Problem:
    """One mistake in a file that the user wrote."""

    file: Path
    line: int | None
    text: str

    def __str__(self) -> str:
        place = f"{self.file}:{self.line}" if self.line else self.file
        return f"{place}: {self.text}"


class InvalidFiles(UsageError):
    """Every problem found, so that all can be fixed in one go."""

    def __init__(self, problems: Iterable[Problem]) -> None:
        self.problems = sorted(set(problems), key=lambda p: (p.file, p.line or 0, p.text))
        super().__init__("\n".join(map(str, self.problems)))


def require_known(noun: str, name: str, known: Collection[str]) -> None:
    """For a name given on the command line."""
    if name not in known:
        raise UsageError(f"There is no {noun} '{name}'. {suggest(name, known)}")


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence to follow "unknown NAME.": the likeliest choice, or a short list of all."""
    choices = {choice.casefold(): choice for choice in known}
    if close := get_close_matches(name.casefold(), choices, n=1):
        return f"Did you mean '{choices[close[0]]}'?"
    if not choices:
        return "None is defined."
    listed = sorted(choices.values())
    return f"Choose from: {', '.join(listed[:20])}{', ...' if len(listed) > 20 else '.'}"
