"""Gives each value the form in which its target column stores it unchanged, or refuses it.

Databases round, cut and reinterpret without a word. What they refuse by themselves, naming the
column, is left to them: a number out of range, 30 February, text that is not JSON.
"""

import json
import math
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any

from monitor.common.errors import LoadwatchError
from monitor.runner.files import Notation
from monitor.runner.warehouse.column_types import (
    DOUBLE_DIGITS,
    NUMBER_KINDS,
    SQLITE_INTEGERS,
    ColumnType,
    Kind,
)
from monitor.runner.warehouse.floats import as_single, shortest_single
from monitor.runner.warehouse.shortcuts import quick_conversion
from monitor.runner.warehouse.sources import Values

_SHOWN_CHARACTERS = 60
_MOST_NOISE = Decimal("1e-4")
"""As a part of the column's last digit."""
_LEAST_NOISE = Decimal("1e-20")
"""A smaller double is a small quantity of its own, and no remainder of a subtraction."""

_NUMBER = re.compile(r"\s*[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,4})?\s*", re.ASCII)
_NOT_FINITE = re.compile(r"[+-]?(nan|inf|infinity)", re.IGNORECASE)
_LEADING_ZERO = re.compile(r"\s*[+-]?0\d")
_CLOCK = r"(?P<clock>\d+:\d\d(?::\d\d)?)(?:\.(?P<fraction>\d+))?"
_TIME = re.compile(rf"-?{_CLOCK}", re.ASCII)
_TIMESTAMP = re.compile(
    rf"""(?P<day>\d{{4,}}-\d\d?-\d\d?|\d{{4}}/\d\d?/\d\d?|(?:19|20)\d{{6}})
    (?:[ T]{_CLOCK}\ ?(?P<offset>Z|UTC|[+-]\d\d(?::?\d\d){{0,2}})?)?(?P<era>\ BC)?""",
    re.VERBOSE | re.ASCII,
)
_TRUTHS = {
    **dict.fromkeys(["true", "t", "yes", "y", "on", "1"], True),
    **dict.fromkeys(["false", "f", "no", "n", "off", "0"], False),
}

_ROUND_IT = "Round it in the query, or widen the column."
_CAST_IT = "Convert it in the query, or change the column's type."


class _Unfit(Exception):
    """Says why a value cannot be stored, and what to do."""


@dataclass(frozen=True)
class Conversion:
    """Converts the values of one column, from the source's type to the target's."""

    column: str
    """As an error names it."""
    source: ColumnType
    target: ColumnType
    notation: Notation | None = None

    def __call__(self, values: Values) -> Values:
        source, target = self.source, self.target
        if target.replaces_null and None in values:
            raise self._refusal(None, "The database would make up a value. Give one in the query.")
        if target.holds_all_of(source) or (target.kind is Kind.ANY and target.dialect != "sqlite"):
            return values
        if (whole := quick_conversion(values, source, target, self.notation)) is not None:
            return whole
        convert = _for_sqlite if target.dialect == "sqlite" else _CONVERTERS[target.kind]
        converted: list[object] = []
        try:
            for value in values:
                converted.append(None if value is None else convert(value, self))
        except _Unfit as unfit:
            raise self._refusal(value, str(unfit)) from None
        return converted

    def _refusal(self, value: object, reason: str) -> LoadwatchError:
        shown = repr(value) if isinstance(value, str | bytes) else str(value)
        if len(shown) > _SHOWN_CHARACTERS:
            shown = f"{shown[:_SHOWN_CHARACTERS]}..."
        return LoadwatchError(
            f"The column {self.column} ({self.target.name or 'no type'}) cannot hold the value "
            f"{'null' if value is None else shown} unchanged. {reason} Nothing was loaded."
        )


# Numbers


def _exact_number(value: Any, conversion: Conversion) -> Decimal:
    if isinstance(value, float):
        return Decimal(repr(value))
    if isinstance(value, int | Decimal):
        return Decimal(value)
    if not isinstance(value, str):
        raise _Unfit(f"It is not a number. {_CAST_IT}")
    if conversion.source.kind is Kind.BITS:
        return Decimal(int(value, 2))
    text: str | None = value
    if conversion.notation and conversion.source.kind is Kind.TEXT:
        text = conversion.notation.plain(value)
    if text is None or not (_NUMBER.fullmatch(text) or _NOT_FINITE.fullmatch(text)):
        remedy = _CAST_IT
        if conversion.source.dialect == "duckdb":
            remedy = (
                "Tell read_csv how the file writes numbers: decimal_separator=',', thousands='.'."
            )
        raise _Unfit(f"It is not a number of the form 1234.5. {remedy}")
    if _LEADING_ZERO.match(text):
        raise _Unfit(
            "It would lose its leading zero. Use a column of text, or cast it in the query."
        )
    return Decimal(text)


def _decimals(number: Decimal) -> int:
    """The digits after the point that are not zero; negative for whole tens, hundreds and so on."""
    _, digits, exponent = number.as_tuple()
    significant = len(bytes(digits).rstrip(b"\0"))
    return significant - len(digits) - int(exponent) if significant else -DOUBLE_DIGITS


def _scaled_number(value: Any, conversion: Conversion) -> Decimal:
    number, target = _exact_number(value, conversion), conversion.target
    if not number.is_finite():
        if target.dialect != "postgresql" or target.kind is Kind.INTEGER:
            raise _Unfit("It is not a finite number. Replace it in the query.")
        return number
    if target.scale is None or _decimals(number) <= target.scale:
        return number
    is_double = isinstance(value, float) or conversion.source.kind is Kind.DOUBLE
    if is_double and (meant := _without_noise(number, target.scale)) is not None:
        return meant
    raise _Unfit(f"It would be rounded. {_ROUND_IT}")


def _without_noise(double: Decimal, scale: int) -> Decimal | None:
    """The number of `scale` decimals from which only the noise of arithmetic sets a double apart.

    A product has it after the 15th digit. In a difference or a long sum it comes earlier:
    100.10 - 100 is 0.09999999999999432. There, noise shows in that it fills all of the digits.
    """
    if double.adjusted() + scale >= DOUBLE_DIGITS - 2:
        return None  # No digits are left over to tell by.
    meant = round(double, scale)
    if Decimal(f"{float(double):.{DOUBLE_DIGITS}g}") == meant:
        return meant
    is_close = _LEAST_NOISE < abs(double - meant) < _MOST_NOISE.scaleb(-scale)
    return meant if is_close and len(double.as_tuple().digits) >= DOUBLE_DIGITS - 2 else None


def _integer(value: Any, conversion: Conversion) -> int:
    if conversion.target.name == "tinyint(1)" and str(value).lower() in _TRUTHS:
        return int(_TRUTHS[str(value).lower()])  # This is what MariaDB makes of BOOLEAN.
    return int(_scaled_number(value, conversion))


def _decimal(value: Any, conversion: Conversion) -> str:
    return format(_scaled_number(value, conversion), "f")


def _nearest_double(number: Decimal, source: ColumnType) -> float:
    double = float(number)
    if not number.is_finite() or Decimal(repr(double)) == number:
        return double
    # Programs write a double into a file with 17 digits, to be sure that it reads back.
    is_from_file = source.dialect == "duckdb" and source.kind is Kind.TEXT
    if is_from_file and _decimals(number) > 0 and Decimal(f"{double:.17g}") == number:
        return double
    raise _Unfit("It would lose digits. Round it in the query, or use a column of text.")


def _double(value: Any, conversion: Conversion) -> float:
    return _nearest_double(_scaled_number(value, conversion), conversion.source)


def _single(value: Any, conversion: Conversion) -> float:
    double = _double(value, conversion)
    try:
        if not math.isfinite(double) or double in (as_single(double), shortest_single(double)):
            return as_single(double)
    except OverflowError:
        raise _Unfit("It is too large. Widen the column.") from None
    raise _Unfit(f"It would lose digits. {_ROUND_IT}")


def _boolean(value: Any, _: Conversion) -> bool:
    truth = _TRUTHS.get(value.strip().lower()) if isinstance(value, str) else value
    if truth not in (0, 1):
        raise _Unfit(f"It is neither true nor false. {_CAST_IT}")
    return bool(truth)


def _bits(value: Any, conversion: Conversion) -> int | str:
    target = conversion.target
    if isinstance(value, str) and conversion.source.kind not in NUMBER_KINDS:
        digits = value
    else:
        digits = format(value if isinstance(value, int) else _whole(value, conversion), "b")
        digits = digits.zfill(target.length or 0) if target.is_padded else digits
    if not re.fullmatch("[01]+", digits):
        raise _Unfit(f"It is not a string of bits. {_CAST_IT}")
    return digits if target.dialect == "postgresql" else int(digits, 2)


def _whole(value: Any, conversion: Conversion) -> int:
    whole = replace(conversion.target, kind=Kind.INTEGER, scale=0)
    return int(_scaled_number(value, replace(conversion, target=whole)))


def _year(value: Any, conversion: Conversion) -> int:
    year = _whole(value, conversion)
    if 0 < year < 100:
        raise _Unfit("It would be given a century. Write all four digits.")
    return year


# Text and bytes


def _as_text(value: Any) -> str:
    if isinstance(value, bytes):
        try:
            return value.decode()
        except UnicodeDecodeError:
            raise _Unfit("Its bytes are not UTF-8 text. Use a binary column.") from None
    if isinstance(value, Decimal):
        return format(value, "f")
    if isinstance(value, float) and not math.isfinite(value):
        return str(Decimal(value))
    if isinstance(value, dict | list):
        return json.dumps(value)
    return str(value)


def _text(value: Any, conversion: Conversion) -> str | bool:
    if isinstance(value, bool):
        return value  # Each database has its own spelling.
    text, target = _as_text(value), conversion.target
    if conversion.source.is_padded and target.is_padded:
        text = text.rstrip(" ")
    if target.length is not None and len(text) > target.length:
        raise _Unfit("It is too long. Shorten it in the query, or widen the column.")
    if target.dialect == "postgresql" and "\0" in text:
        raise _Unfit("PostgreSQL's text cannot hold a NUL character. Use a binary column.")
    if target.dialect == "mariadb" and target.is_padded and text.endswith(" "):
        raise _Unfit("It would lose the spaces at its end. Trim it in the query, or use VARCHAR.")
    return text


def _binary(value: Any, conversion: Conversion) -> bytes:
    raw = value if isinstance(value, bytes) else _as_text(value).encode()
    if conversion.target.is_padded and len(raw) != conversion.target.length:
        raise _Unfit("It does not have the column's length. Use VARBINARY.")
    return raw


def _json(value: Any, conversion: Conversion) -> object:
    return json.dumps(value) if isinstance(value, bool) else _text(value, conversion)


def _other(value: Any, conversion: Conversion) -> object:
    is_geometry = isinstance(value, bytes) and conversion.target.dialect == "mariadb"
    return value if is_geometry else _text(value, conversion)


def _members(value: Any, conversion: Conversion) -> str:
    text, target = _as_text(value), conversion.target
    given = (text.split(",") if text else []) if target.kind is Kind.SET else [text]
    if not set(given) <= set(target.members):
        raise _Unfit("It is not one of the column's values, letter for letter.")
    return text


def _array(value: Any, conversion: Conversion) -> str:
    assert conversion.target.element
    each = replace(conversion, target=conversion.target.element)
    convert = _CONVERTERS[each.target.kind]

    def literal(item: Any) -> str:
        if item is None:
            return "NULL"
        if isinstance(item, list):
            return "{" + ",".join(map(literal, item)) + "}"
        return '"' + re.sub(r'["\\]', r"\\\g<0>", _as_text(convert(item, each))) + '"'

    text = _as_text(value)
    if conversion.source.kind is Kind.JSON and text.startswith("["):
        return literal(json.loads(text, parse_float=Decimal))
    if each.target.kind not in (Kind.OTHER, Kind.BINARY):
        each = replace(each, source=conversion.source.element or conversion.source)
        elements = re.findall(r'"((?:[^"\\]|\\.)*)"|([^{},"]+)', text[text.find("{") :], re.DOTALL)
        for quoted, bare in elements:
            if bare.strip().upper() != "NULL" and not bare.isspace():
                convert(bare.strip() or re.sub(r"\\(.)", r"\1", quoted), each)
    return text


# Dates and times


def _timestamp_parts(value: Any, conversion: Conversion) -> re.Match[str]:
    parts = _TIMESTAMP.fullmatch(_as_text(value).strip())
    if parts is None or (parts["era"] and conversion.target.dialect != "postgresql"):
        remedy = _CAST_IT
        if conversion.source.dialect == "duckdb":
            remedy = "Tell read_csv how the file writes dates, as in dateformat='%d/%m/%Y'."
        raise _Unfit(f"It is not a date of the form 2027-01-31 or 2027-01-31 18:30:00. {remedy}")
    return parts


def _refuse_lost_fraction(fraction: str | None, target: ColumnType) -> None:
    if fraction and len(fraction.rstrip("0")) > (target.scale or 0):
        raise _Unfit(f"It would lose a fraction of a second. {_ROUND_IT}")


def _is_kept_as_text(value: Any, conversion: Conversion) -> bool:
    """Whether it is one of the special dates that only the target's kind of database has."""
    if conversion.target.dialect == "postgresql":
        return value in ("infinity", "-infinity")
    return isinstance(value, str) and value.rstrip("0-:. ") == "" and value.startswith("0000-")


def _moment(parts: re.Match[str]) -> datetime | None:
    """None for what Python's calendar does not have. The database judges that."""
    offset = (parts["offset"] or "").replace("UTC", "Z")
    clock = f"{parts['clock'] or '00:00'}{'.' + parts['fraction'] if parts['fraction'] else ''}"
    day = "-".join(part.zfill(2) for part in re.split("[-/]", parts["day"]))
    try:
        return datetime.fromisoformat(f"{day} {'0' * (clock[1] == ':')}{clock}{offset}")
    except ValueError:
        return None


def _timestamp(value: Any, conversion: Conversion) -> object:
    """An instant becomes the time that the source's connection shows."""
    if _is_kept_as_text(value, conversion):
        return value
    parts, source = _timestamp_parts(value, conversion), conversion.source
    _refuse_lost_fraction(parts["fraction"], conversion.target)
    if not parts["offset"]:
        return parts[0]
    if source.kind is not Kind.INSTANT and parts["offset"].strip("+-0:ZUTC"):
        raise _Unfit("It would lose its time zone. Use a column with a zone.")
    if source.zone and (moment := _moment(parts)) and 1 < moment.year < 9999:
        value = moment.astimezone(source.zone)
    if isinstance(value, datetime) and value.fold:
        raise _Unfit(
            "Its time occurs twice, as summer time ends. Use a column with a zone, or convert it "
            "to UTC in the query."
        )
    return parts[0][: parts.start("offset")].rstrip() + (parts["era"] or "")


def _date(value: Any, conversion: Conversion) -> object:
    if _is_kept_as_text(value, conversion):
        return value
    parts = _timestamp_parts(value, conversion)
    if f"{parts['clock'] or ''}{parts['fraction'] or ''}".strip("0:"):
        raise _Unfit("It would lose its time of day. Cast it to a date in the query.")
    return parts["day"] + (parts["era"] or "")


def _instant(value: Any, conversion: Conversion) -> object:
    """A time without a zone is left for the target's connection to read in its own zone."""
    if _is_kept_as_text(value, conversion):
        return value
    parts, target = _timestamp_parts(value, conversion), conversion.target
    _refuse_lost_fraction(parts["fraction"], target)
    if parts["offset"] and target.dialect == "mariadb":
        if (moment := _moment(parts)) is None or not 1 < moment.year < 9999:
            raise _Unfit("It is out of the column's range.")
        return moment.astimezone(UTC)
    if target.zone and not parts["offset"] and (moment := _moment(parts)):
        # Only in a skipped hour is the offset before the change the smaller one.
        before, after = (target.zone.utcoffset(moment.replace(fold=fold)) for fold in (0, 1))
        if before is not None and after is not None and before < after:
            raise _Unfit(
                f"That time does not exist in {target.zone}, as summer time begins. "
                "Give it its zone in the query."
            )
    return parts[0]


def _time(value: Any, conversion: Conversion) -> str:
    parts = _TIME.fullmatch(_as_text(value).strip())
    if parts is None:
        raise _Unfit(f"It is not a time of the form 18:30:00. {_CAST_IT}")
    _refuse_lost_fraction(parts["fraction"], conversion.target)
    return parts[0]


def _interval(value: Any, conversion: Conversion) -> str:
    text = _as_text(value)
    if parts := _TIME.search(text):
        _refuse_lost_fraction(parts["fraction"], conversion.target)
    return text


_CONVERTERS: dict[Kind, Callable[[Any, Conversion], object]] = {
    Kind.INTEGER: _integer,
    Kind.DECIMAL: _decimal,
    Kind.SINGLE: _single,
    Kind.DOUBLE: _double,
    Kind.BOOLEAN: _boolean,
    Kind.BITS: _bits,
    Kind.TEXT: _text,
    Kind.BINARY: _binary,
    Kind.DATE: _date,
    Kind.TIMESTAMP: _timestamp,
    Kind.INSTANT: _instant,
    Kind.TIME: _time,
    Kind.INTERVAL: _interval,
    Kind.YEAR: _year,
    Kind.ENUM: _members,
    Kind.SET: _members,
    Kind.JSON: _json,
    Kind.ARRAY: _array,
    Kind.OTHER: _other,
}


# SQLite stores any value in any column, but first tries to make it text, or a number.


def _for_sqlite(value: Any, conversion: Conversion) -> object:
    source, kind = conversion.source, conversion.target.kind
    is_decimal = source.kind is Kind.DECIMAL or isinstance(value, Decimal)
    if isinstance(value, bytes | bool):
        return value
    if isinstance(value, datetime) and not value.utcoffset():
        value = value.replace(tzinfo=None)  # To SQLite, a time without a zone is in UTC.
    if kind is Kind.TEXT or (kind is Kind.ANY and not isinstance(value, int | float)):
        text = _as_text(value)
        # One spelling for 1.0 and 1.00.
        return text.rstrip("0").removesuffix(".") if is_decimal and "." in text else text
    if is_decimal or isinstance(value, int | float) or source.kind is Kind.BITS:
        return _sqlite_number(value, conversion)
    text = _as_text(value)
    if source.dialect == "duckdb" and source.kind is Kind.TEXT:
        # A file has no types, so here the column's name for its type is all that can tell.
        if kind is Kind.BOOLEAN:
            return _boolean(text, conversion)
        if kind is Kind.TIMESTAMP:
            return _sqlite_timestamp(text, conversion)
        if kind in NUMBER_KINDS:
            return _sqlite_number(text, conversion)
    if not _NUMBER.fullmatch(text):
        return text
    number = _sqlite_number(text, conversion)
    if kind not in NUMBER_KINDS and str(number) != text:
        raise _Unfit(f"SQLite would store it as the number {number}. Declare the column as TEXT.")
    return number


def _sqlite_number(value: Any, conversion: Conversion) -> int | float:
    if isinstance(value, float) and value == value:
        return value
    number = _exact_number(value, conversion)
    if number.is_nan():
        raise _Unfit("SQLite would store null. Replace it in the query, or use a column of text.")
    is_whole = number.is_finite() and number == number.to_integral_value()
    if is_whole and conversion.target.kind is not Kind.DOUBLE:
        if int(number) not in SQLITE_INTEGERS:
            raise _Unfit("It is too large for SQLite's integers. Use a column of text.")
        return int(number)
    double = _nearest_double(number, conversion.source)
    if is_whole and double != number:
        raise _Unfit("It would lose digits. Use a column of text.")
    return double


def _sqlite_timestamp(text: str, conversion: Conversion) -> str:
    parts = _timestamp_parts(text, conversion)
    if (moment := _moment(parts)) is None:
        raise _Unfit("There is no such date or time.")
    return moment.date().isoformat() + parts[0][parts.end("day") :]
