"""The limit on sessions that run at once, and the order in which waiting ones start."""

import asyncio
import heapq
import itertools

# Iterations of the event loop that it takes for a child's end to reach its parent's next child.
_SETTLING_ITERATIONS = 4


class Slots:
    """Grants slots by priority, then by position, among all steps that are ready."""

    def __init__(self, limit: int) -> None:
        self._free = limit
        self._waiting: list[tuple[int, int, int, asyncio.Future[bool]]] = []
        self._arrivals = itertools.count()
        self._iterations_left = 0

    def request(self, priority: int, position: int) -> asyncio.Future[bool]:
        """Resolves to True with a slot. Resolve it to False to withdraw."""
        granted = asyncio.get_running_loop().create_future()
        heapq.heappush(self._waiting, (-priority, position, next(self._arrivals), granted))
        self.defer_grants()
        return granted

    def release(self) -> None:
        self._free += 1
        self.defer_grants()

    def defer_grants(self) -> None:
        """Holds grants back while the tree unfolds, so that a deeper step can claim its rank."""
        if not self._iterations_left:
            asyncio.get_running_loop().call_soon(self._settle)
        self._iterations_left = _SETTLING_ITERATIONS

    def _settle(self) -> None:
        self._iterations_left -= 1
        if self._iterations_left:
            asyncio.get_running_loop().call_soon(self._settle)
            return
        while self._free and self._waiting:
            granted = heapq.heappop(self._waiting)[-1]
            if not granted.done():
                self._free -= 1
                granted.set_result(True)
