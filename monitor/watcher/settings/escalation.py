"""Whom a rule turns to when nobody answers its alert."""

from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field

from monitor.common.settings.values import Duration, Model
from monitor.watcher.settings.receivers import ReceiverNames


class Level(Model):
    """Who is told of an alert that nobody has acknowledged in time."""

    after: Duration = Field(
        gt=0,
        description="The time since the alert began. Time under a silence or in a restart does "
        "not count.",
    )
    to: ReceiverNames = Field(min_length=1, description="Who is told: one receiver or a list.")


Levels = Annotated[
    tuple[Level, ...],
    BeforeValidator(
        lambda value: [value] if isinstance(value, dict) else value,
        json_schema_input_type=Level | list[Level],
    ),
    AfterValidator(lambda levels: tuple(sorted(levels, key=lambda level: level.after))),
]
"""The earliest first."""
