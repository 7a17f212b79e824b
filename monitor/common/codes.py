"""The letters and codes that a repository stores."""

from enum import StrEnum


class Status(StrEnum):
    """The status of a session, a plan run or a step, as ODI's letter."""

    WAITING = "W"
    QUEUED = "Q"
    RUNNING = "R"
    DONE = "D"
    WARNING = "M"
    ERROR = "E"
    DONE_EARLIER = "A"


SUCCEEDED = frozenset({Status.DONE, Status.WARNING})
FINISHED = SUCCEEDED | {Status.ERROR}

# Causes that the runner writes and the watcher recognises.
STOPPED = "LW-0001"
WORKER_DIED = "LW-0002: The process that was running it has died."


def status_word(letter: str | None) -> str:
    """The word for a status letter; ODI allows a null status, and later releases may add more."""
    return _WORDS.get(letter or "", "unknown")


_WORDS = {status.value: status.name.lower().replace("_", " ") for status in Status}
