"""Places times along a bar, in percent, so that it fits any width."""

from dataclasses import dataclass
from datetime import datetime, tzinfo

from monitor.common.clock import HOUR, MINUTE

_THINNEST = 0.5
_MOST_TICKS = 6
_QUARTER = 15 * MINUTE
_TICK_DISTANCES = (_QUARTER, 2 * _QUARTER, HOUR, 2 * HOUR, 3 * HOUR, 6 * HOUR)


@dataclass(frozen=True)
class Scale:
    """The times at the two ends of a bar."""

    start: float
    end: float

    def place(self, at: float) -> float:
        share = (at - self.start) / max(self.end - self.start, 0.001)
        return round(100 * min(max(share, 0), 1), 2)

    def bar(self, began: float, ended: float) -> tuple[float, float]:
        """Its left edge and its width."""
        left = min(self.place(began), 100 - _THINNEST)
        return left, round(max(self.place(ended) - left, _THINNEST), 2)

    def ticks(self, zone: tzinfo) -> list[tuple[float, str]]:
        """Round times of day. None if the scale is too long for them."""
        length = self.end - self.start
        distance = next((d for d in _TICK_DISTANCES if length <= d * _MOST_TICKS), None)
        if distance is None:
            return []
        quarters = range(int(self.start // _QUARTER + 1) * _QUARTER, int(self.end), _QUARTER)
        times = ((at, datetime.fromtimestamp(at, zone)) for at in quarters)
        return [
            (self.place(at), f"{time:%H:%M}")
            for at, time in times
            if (time.hour * HOUR + time.minute * MINUTE) % distance == 0
        ]
