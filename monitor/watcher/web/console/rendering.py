"""The console's templates, and the words that they have for times and statuses."""

from datetime import datetime
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from monitor.common.clock import DAY, format_duration, local_time
from monitor.common.codes import status_word
from monitor.watcher.records import Attempt
from monitor.watcher.web.source import Source


class Renderer:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._environment = Environment(
            loader=PackageLoader("monitor.templates", "console"),
            autoescape=True,
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            auto_reload=False,
        )
        self._environment.filters |= {
            "time": self._time,
            "when": self._when,
            "ago": lambda at: format_duration(source.clock() - at),
            "format_duration": _length,
            "count": lambda number: f"{round(number):,}",
            "word": lambda status: status if status == "gone" else status_word(status),
            "status": _status,
        }

    def render(self, template: str, values: dict[str, Any]) -> str:
        source = self._source
        shared = {"config": source.config, "health": source.health, "now": source.clock()}
        return self._environment.get_template(template).render(shared | values)

    def _time(self, at: float | None, repository: str = "") -> str:
        return local_time(at, self._source.config.zone_of(repository))

    def _when(self, at: float, repository: str = "") -> str:
        """Short, for lists."""
        time = datetime.fromtimestamp(max(at, 0), self._source.config.zone_of(repository))
        if abs(self._source.clock() - at) > 300 * DAY:
            return f"{time.day} {time:%b %Y}"
        return f"{time:%a} {time.day} {time:%b %H:%M}"


def _length(seconds: float) -> str:
    return f"{seconds:.1f} s" if 0.05 <= seconds < 0.95 else format_duration(seconds)


def _status(attempt: Attempt) -> str:
    return attempt.status if attempt.finished or attempt.current else "gone"
