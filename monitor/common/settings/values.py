"""The kinds of value that configuration and definitions are made of."""

import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError, available_timezones

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    GetPydanticSchema,
    PlainSerializer,
    SecretStr,
    ValidationInfo,
)
from pydantic_core import core_schema

from monitor.common.clock import DAY, HOUR, MINUTE
from monitor.common.cron import Cron
from monitor.common.errors import suggest
from monitor.common.expressions import Expression
from monitor.common.masking import remember_secret


class Model(BaseModel):
    """Frozen, strict about keys, and never echoing a value that might be a password."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        hide_input_in_errors=True,
        defer_build=True,
        allow_inf_nan=False,
    )


def from_text(parse: Callable[[str], Any], write: Callable[[Any], str] = str) -> GetPydanticSchema:
    """An annotation for a value that is written as text; `parse` raises ValueError."""
    schema = core_schema.no_info_after_validator_function(
        parse,
        core_schema.str_schema(coerce_numbers_to_str=True),
        serialization=core_schema.plain_serializer_function_ser_schema(write),
    )
    return GetPydanticSchema(lambda _type, _handler: schema.copy())


_UNITS = {"ms": 0.001, "s": 1, "m": MINUTE, "min": MINUTE, "h": HOUR, "d": DAY, "w": 7 * DAY}
_AMOUNT = r"(\d{1,9}(?:\.\d{1,9})?)\s*(ms|min|[smhdw])\s*"
_LONGEST_DURATION = 36500 * DAY


def parse_duration(text: str) -> float:
    """Seconds, from `500ms`, `30s`, `5m`, `2h`, `1d` or a sum such as `1h30m`."""
    lowered = text.strip().lower()
    if not re.fullmatch(f"0|(?:{_AMOUNT})+", lowered):
        raise ValueError(f"'{text}' is not a duration. Write 500ms, 30s, 5m, 2h or 1d.")
    seconds = sum(float(amount) * _UNITS[unit] for amount, unit in re.findall(_AMOUNT, lowered))
    if seconds > _LONGEST_DURATION:
        raise ValueError(f"'{text}' is longer than 100 years.")
    return seconds


def write_duration(seconds: float) -> str:
    """The reverse of `parse_duration`."""
    rest, parts = round(seconds * 1000), []
    for unit in ("d", "h", "m", "s", "ms"):
        amount, rest = divmod(rest, round(_UNITS[unit] * 1000))
        parts += [f"{amount}{unit}"] if amount else []
    return "".join(parts) or "0"


def _zone(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        # An abbreviation's nearest spelling is another zone altogether: CEST is not EST.
        zones = [zone for zone in available_timezones() if "/" in zone]
        hint = suggest(name, zones) if len(name) > 5 else "Write a place, such as Europe/Berlin."
        raise ValueError(f"unknown time zone '{name}'. {hint}") from None


def _pattern(text: str) -> re.Pattern[str]:
    try:
        return re.compile(text)
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"not a regular expression: {error}.") from None


def _secret(value: SecretStr) -> SecretStr:
    remember_secret(value.get_secret_value())
    return value


def beside_file(path: Path, info: ValidationInfo) -> Path:
    """A relative path starts at the folder of the file that names it."""
    folder = info.context.path.parent if info.context else Path()
    return path_from(folder, path)


def path_from(folder: Path, path: Path | str) -> Path:
    """Raises ValueError for a path that no file could have."""
    try:
        whole = (folder / Path(path).expanduser()).absolute()
        with suppress(FileNotFoundError, NotADirectoryError):
            whole.stat()
    except (OSError, RuntimeError, ValueError) as error:
        reason = getattr(error, "strerror", None) or str(error).rstrip(".")
        raise ValueError(f"cannot use the path {str(path)[:200]!r}: {reason}.") from None
    return whole


def _whole(value: Any) -> Any:
    if isinstance(value, str) and "." in value:  # 1.000 would pass for 1.
        raise ValueError("expected a whole number, without separators.")
    return value


def _share(text: str) -> float:
    found = re.fullmatch(r"(\d{1,2}(?:[.,]\d{1,9})?)\s?%", text.strip())
    if not found or not (percent := float(found[1].replace(",", "."))):
        raise ValueError(f"'{text}' is not a percentage between 0 and 100. Write it as 40%.")
    return percent / 100


def _existing(path: Path) -> Path:
    if not path.exists():
        raise ValueError(f"{path} does not exist. A relative path starts at this file's folder.")
    return path


def _folder(path: Path) -> Path:
    if not path.is_dir():
        raise ValueError(f"{path} is a file. Name the folder that holds it.")
    return path


def name_in(section: str, noun: str) -> AfterValidator:
    """An annotation for a name that must be a key of a top-level section of the same file."""

    def check(name: str, info: ValidationInfo) -> str:
        known = info.context.data.get(section, {}) if info.context else None
        if isinstance(known, dict) and name not in known:
            remedy = f"{suggest(name, known)} To have a new one, add it under `{section}`."
            raise ValueError(f"unknown {noun} '{name}'. {remedy}")
        return name

    return AfterValidator(check)


OneOrMore = BeforeValidator(
    lambda value: [value] if isinstance(value, str) else value,
    json_schema_input_type=str | list[str],
)
"""An annotation for a tuple that can also be written as its single item."""

# Not `from_text`, which replaces the schema and with it a field's bounds.
Duration = Annotated[
    float,
    BeforeValidator(lambda value: parse_duration(str(value)), json_schema_input_type=str),
    PlainSerializer(lambda seconds: f"{seconds:.3f}s"),
]
Count = Annotated[int, BeforeValidator(_whole)]
Percentage = Annotated[float, from_text(_share, lambda share: f"{share * 100:g}%")]
Zone = Annotated[ZoneInfo, from_text(_zone)]
CronTime = Annotated[Cron, from_text(Cron.parse, lambda cron: cron.expression)]
Formula = Annotated[Expression, from_text(Expression)]
Pattern = Annotated[re.Pattern[str], from_text(_pattern, lambda pattern: pattern.pattern)]
Secret = Annotated[SecretStr, AfterValidator(_secret)]
LocalPath = Annotated[Path, AfterValidator(beside_file)]
ExistingPath = Annotated[LocalPath, AfterValidator(_existing)]
ExistingFolder = Annotated[ExistingPath, AfterValidator(_folder)]
Texts = Annotated[tuple[str, ...], OneOrMore]
