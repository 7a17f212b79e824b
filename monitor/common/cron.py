"""Crontab times, with crontab's weekdays and its handling of clock changes."""

from dataclasses import dataclass, field
from datetime import datetime, tzinfo

from cronsim import CronSim, CronSimError

from monitor.common.clock import HOUR

_SHORTHANDS = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
}


@dataclass(frozen=True)
class Cron:
    """A crontab expression, and its times before and after an instant."""

    expression: str
    # Each deadline rule asks again every second, and the answer holds until that time comes.
    _last_answer: dict[tzinfo, tuple[float, float]] = field(
        default_factory=dict, compare=False, repr=False
    )

    @classmethod
    def parse(cls, text: str) -> "Cron":
        expression = _SHORTHANDS.get(text.strip(), text.strip())
        try:
            next(CronSim(expression, datetime(2000, 1, 1)))
        except (CronSimError, StopIteration) as error:
            raise ValueError(
                f"'{text}' is not a cron time ({str(error).lower() or 'it never comes'}). "
                'Write minute, hour, day, month and weekday, such as "0 6 * * 1-5".'
            ) from None
        return cls(expression)

    def after(self, instant: float, zone: tzinfo) -> float:
        """The first time strictly after `instant`."""
        asked, answer = self._last_answer.get(zone, (0, 0))
        if not asked <= instant < answer:
            # Started inside a repeated hour, cronsim can offer a time that has passed.
            times = CronSim(self.expression, datetime.fromtimestamp(instant, zone))
            answer = next(time.timestamp() for time in times if time.timestamp() > instant)
            self._last_answer[zone] = instant, answer
        return answer

    def before(self, instant: float, zone: tzinfo) -> float:
        """The last time strictly before `instant`."""
        start = datetime.fromtimestamp(instant + 2 * HOUR, zone)
        times = CronSim(self.expression, start, reverse=True)
        return next(time.timestamp() for time in times if time.timestamp() < instant)
