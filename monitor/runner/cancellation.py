"""Stopping work: a tree of cancel scopes, in which a stop reaches everything below it."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeVar

from monitor.common import codes
from monitor.common.timeouts import in_thread

log = logging.getLogger(__name__)

T = TypeVar("T")

_REPEAT_SECONDS = 0.2


@dataclass(frozen=True, slots=True)
class Stop:
    """A request to stop, with the cause that the journal will show."""

    cause: str
    immediate: bool = True
    """False lets each session finish its current task."""

    @classmethod
    def because(cls, why: str, immediate: bool = True) -> "Stop":
        return cls(f"{codes.STOPPED}: Stopped {why}.", immediate)

    @classmethod
    def timeout(cls, step: str, seconds: float) -> "Stop":
        return cls(f"Step {step} timed out after {seconds:g} s.")


class Stopped(Exception):
    """Raised in work that has noticed a stop."""


class CancelScope:
    """Tells a piece of work, and the scopes below it, that it must stop."""

    def __init__(self) -> None:
        self.stopped: Stop | None = None
        self._lock = threading.Lock()
        self._listeners: dict[object, Callable[[Stop], object]] = {}

    def stop(self, stop: Stop) -> None:
        """The first stop stands, except that an immediate one overtakes a normal one."""
        with self._lock:
            if self.stopped and (self.stopped.immediate or not stop.immediate):
                return
            self.stopped = stop
            listeners = list(self._listeners.values())
        for listener in listeners:
            listener(stop)

    def check(self) -> None:
        """Raises after an immediate stop."""
        if self.stopped and self.stopped.immediate:
            raise Stopped(self.stopped.cause)

    @contextmanager
    def listening(self, listener: Callable[[Stop], object]) -> Iterator[None]:
        """Tells the listener, which must not block, of a stop that has come or comes meanwhile."""
        key = object()
        with self._lock:
            self._listeners[key] = listener
            earlier = self.stopped
        try:
            if earlier:
                listener(earlier)
            yield
        finally:
            with self._lock:
                del self._listeners[key]

    @contextmanager
    def child(self, patient: bool = False) -> Iterator["CancelScope"]:
        """A scope that stops with this one, or alone. A patient one sits out a normal stop."""
        child = CancelScope()

        def pass_on(stop: Stop) -> None:
            if stop.immediate or not patient:
                child.stop(stop)

        with self.listening(pass_on):
            try:
                yield child
            except BaseException:
                # From here on no stop could reach what is still running below.
                child.stop(Stop.because("because its runner cannot go on"))
                raise

    @contextmanager
    def cancelling(self, cancel: Callable[[], object]) -> Iterator[None]:
        """Calls `cancel` from another thread after an immediate stop, until the block ends."""
        busy = threading.Lock()
        ended = False

        def insist() -> None:
            # A database ignores a cancel that arrives just before its statement, so repeat it.
            while True:
                with busy:
                    if ended:
                        return
                    try:
                        cancel()
                    except Exception:
                        log.debug("Cancelling failed.", exc_info=True)
                time.sleep(_REPEAT_SECONDS)

        def on_stop(stop: Stop) -> None:
            if stop.immediate:
                threading.Thread(target=insist, name="cancel", daemon=True).start()

        try:
            with self.listening(on_stop):
                yield
        finally:
            with busy:
                ended = True

    def sleep(self, seconds: float) -> None:
        """Waits, but no longer than until a stop of either kind."""
        woken = threading.Event()
        with self.listening(lambda _: woken.set()):
            woken.wait(seconds)

    def abandonable(self, work: Callable[[], T]) -> T:
        """Does work that cannot be cancelled in a thread, which an immediate stop leaves behind."""
        outcome, woken = in_thread("abandonable", work), threading.Event()
        outcome.add_done_callback(lambda _: woken.set())
        with self.listening(lambda stop: woken.set() if stop.immediate else None):
            woken.wait()
        if not outcome.done():
            self.check()
        return outcome.result()
