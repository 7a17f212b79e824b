"""Words an exception for the journal."""

from dataclasses import dataclass

from sqlalchemy.exc import DBAPIError

from monitor.common.errors import LoadwatchError
from monitor.runner.cancellation import CancelScope
from monitor.runner.connections import SourceError
from monitor.runner.steps.base import OWN_FAILURE, StepFailed


@dataclass(frozen=True, slots=True)
class Fault:
    """Why a task failed, in the words and code that the journal keeps."""

    cause: str
    code: str = OWN_FAILURE
    where: str | None = None
    """The line of the chain that names the task."""


def fault_of(error: BaseException, cancel_scope: CancelScope) -> Fault:
    if cancel_scope.stopped and cancel_scope.stopped.immediate:
        return Fault(cancel_scope.stopped.cause)  # The error is only the echo of the cancelling.
    if isinstance(error, SourceError):
        error = error.error
    if isinstance(error, StepFailed):
        return Fault(str(error), error.code)
    if isinstance(error, LoadwatchError | ValueError):
        return Fault(str(error))
    if isinstance(error, DBAPIError) and error.orig:
        error = error.orig
    code = getattr(error, "sqlstate", None) or getattr(error, "sqlite_errorcode", None)
    return Fault(f"{type(error).__name__}: {str(error).strip()}", str(code or OWN_FAILURE))
