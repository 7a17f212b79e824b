"""The regular mails on how the loads are doing."""

from datetime import tzinfo
from itertools import pairwise
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field

from monitor.common.clock import DAY
from monitor.common.settings.values import CronTime, Model, Zone
from monitor.watcher.settings.match import Match
from monitor.watcher.settings.receivers import ReceiverNames


class Summary(Model):
    """A regular mail on what ran, what failed and what is still open."""

    name: str = Field(
        "",
        pattern=r"^[^\n]*$",
        description="Its name, which the subject shows. With several summaries, all but one need "
        "a name.",
    )
    at: CronTime = Field(description="When it is sent, as a cron time.")
    notify: ReceiverNames = Field(min_length=1, description="Who gets it.")
    timezone: Zone | None = Field(
        None, description="The zone of these times. By default the first repository's."
    )
    match: Match = Field(
        default_factory=Match, description="The jobs that it applies to. By default all."
    )
    trends: bool | None = Field(
        None,
        description="Add deadlines met, finishing times, time to recover, and the jobs that "
        "failed most or became slower. By default, a summary has these if it is sent "
        "weekly or less often.",
    )

    def has_trends(self, now: float, zone: tzinfo) -> bool:
        if self.trends is not None:
            return self.trends
        times = [self.at.before(now, zone)]
        for _ in range(2):
            times.append(self.at.before(times[-1], zone))
        # A week in which the clocks go forward is an hour short.
        return all(later - earlier > 6 * DAY for later, earlier in pairwise(times))


def _named_apart(summaries: tuple[Summary, ...]) -> tuple[Summary, ...]:
    names = [summary.name for summary in summaries]
    for name in names:
        if names.count(name) > 1:
            which = f"are named '{name}'" if name else "have no name"
            raise ValueError(f"two summaries {which}. Give each a `name` of its own.")
    return summaries


Summaries = Annotated[
    tuple[Summary, ...],
    BeforeValidator(
        lambda value: [value] if isinstance(value, dict) else () if value is None else value,
        json_schema_input_type=Summary | list[Summary] | None,
    ),
    AfterValidator(_named_apart),
]
