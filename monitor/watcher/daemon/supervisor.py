"""The threads of one watcher: one for each repository and outlet, so that none stalls another."""

import logging
import threading
import time
from collections.abc import Callable
from datetime import UTC

from apscheduler.executors.debug import DebugExecutor
from apscheduler.schedulers.background import BackgroundScheduler

from monitor.common.database import explain
from monitor.watcher.daemon.heartbeat import beat
from monitor.watcher.daemon.poller import Poller
from monitor.watcher.daemon.watcher import Watcher
from monitor.watcher.notify.dispatcher import Dispatcher
from monitor.watcher.sources.base import Interrupted
from monitor.watcher.state.lease import LeaseLost

log = logging.getLogger(__name__)

# Commands change the state from outside, and cannot wake a courier.
_LONGEST_NAP = 5
_SHORTEST_NAP = 0.2
_PAUSE_AFTER_FAULT = 2
_CHORES_EVERY = 15


class Supervisor:
    def __init__(self, watcher: Watcher, predecessor: "Supervisor | None" = None) -> None:
        self.watcher = watcher
        self.faults: dict[str, str] = {}
        """By thread, the error that its last turn ended in."""
        self.lost_lease = False
        self._earlier = predecessor._threads if predecessor else {}
        self._threads: dict[str, threading.Thread] = {}
        self._busy: dict[str, float] = {}
        self._stopped = threading.Lock()
        for poller in watcher.pollers:
            self._start(f"poll {poller.name}", self._follow, poller)
        for dispatcher in watcher.dispatchers:
            self._start(f"deliver {dispatcher.outlet.name}", self._deliver, dispatcher)
        if heartbeat := watcher.config.heartbeat:
            self._start("heartbeat", self._beat, heartbeat.every)
        self._scheduler = BackgroundScheduler(timezone=UTC, executors={"default": DebugExecutor()})
        self._scheduler.add_job(
            self._guarded,
            "interval",
            ["chores", watcher.chores],
            id="chores",
            seconds=_CHORES_EVERY,
            misfire_grace_time=None,
        )
        self._scheduler.start()

    def stop(self) -> None:
        self.watcher.stopping.set()
        self.watcher.wake()
        if self._stopped.acquire(blocking=False):
            self._scheduler.pause()
            threading.Thread(target=self._scheduler.shutdown, daemon=True).start()

    def pulses(self) -> dict[str, float]:
        """When each thread that is at work last made progress, in monotonic time."""
        progress = self.watcher.progress
        return {name: max(at, progress.get(name, at)) for name, at in [*self._busy.items()]}

    def reschedule(self) -> None:
        """The scheduler goes by the wall clock, and would sit out a jump backwards."""
        self._scheduler.reschedule_job("chores", trigger="interval", seconds=_CHORES_EVERY)

    def join(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        for thread in self._threads.values():
            thread.join(max(0, deadline - time.monotonic()))

    def _start(self, name: str, work: Callable[..., None], argument: object) -> None:
        def run() -> None:
            # After a reload, the thread that had this job may still be in a call.
            if earlier := self._earlier.get(name):
                self._guarded(name, earlier.join)
            work(argument)

        self._threads[name] = threading.Thread(target=run, name=name, daemon=True)
        self._threads[name].start()

    def _follow(self, poller: Poller) -> None:
        stopping = self.watcher.stopping
        while not stopping.is_set():
            started = time.monotonic()
            pause = self._guarded(f"poll {poller.name}", poller.read) or _PAUSE_AFTER_FAULT
            stopping.wait(max(pause - (time.monotonic() - started), pause / 10))
        poller.close()

    def _deliver(self, dispatcher: Dispatcher) -> None:
        watcher, name = self.watcher, f"deliver {dispatcher.outlet.name}"
        waker = watcher.wakers[dispatcher.outlet.name]
        self._guarded(name, watcher.templates.warm)
        while True:
            waker.clear()
            if watcher.stopping.is_set():
                return
            turn = self._guarded(name, dispatcher.deliver)
            nap = _PAUSE_AFTER_FAULT if turn is None else turn - watcher.clock()
            waker.wait(min(max(nap, _SHORTEST_NAP), _LONGEST_NAP))

    def _beat(self, every: float) -> None:
        while not self.watcher.stopping.is_set():
            was_called = self._guarded("heartbeat", lambda: beat(self.watcher))
            self.watcher.stopping.wait(every if was_called else 1)

    def _guarded(self, name: str, work: Callable[[], float | None]) -> float | None:
        """Nothing may end a thread: whatever failed is tried again."""
        self._busy[name] = time.monotonic()
        try:
            result = work()
        except Interrupted:
            return None
        except LeaseLost:
            self.lost_lease = True
            return None
        except Exception as error:
            if self.faults.get(name) != explain(error):
                log.error("Could not %s: %s", name, explain(error))
                log.debug("It came from here", exc_info=True)
            self.faults[name] = explain(error)
            return None
        finally:
            del self._busy[name]
        self.faults.pop(name, None)
        return result
