"""Comparisons as in SQL: beside a number or a date, a text is read as one.

By Python's rules `DAY == '2027-01-31'` would be false for every date, and say nothing.
"""

import operator
from collections.abc import Callable
from contextlib import suppress
from datetime import date, datetime, time
from typing import Any

OPERATORS: dict[str, Callable[[Any, Any], bool]] = {
    "<=": operator.le,
    ">=": operator.ge,
    "<>": operator.ne,
    "!=": operator.ne,
    "==": operator.eq,
    "=": operator.eq,
    "<": operator.lt,
    ">": operator.gt,
}
"""No sign comes after one that it starts with."""


def compare(left: Any, sign: str, right: Any) -> bool:
    """Raises ValueError for a text that is compared with a date and is none."""
    if sign == "not in":
        return not compare(left, "in", right)
    if sign == "in":
        if isinstance(right, list | tuple):
            return any(compare(left, "==", one) for one in right)
        return left in right
    if type(left) is not type(right) or isinstance(left, datetime):
        left, right = _beside(left, right), _beside(right, left)
    return OPERATORS[sign](left, right)


def _beside(value: Any, other: Any) -> Any:
    if isinstance(value, str) and isinstance(other, date):
        try:
            value = datetime.fromisoformat(value.strip())
        except ValueError:
            raise ValueError("a text that is compared with a date must be as 2027-01-31") from None
    elif isinstance(value, str) and type(other) in (int, float):
        for number in (int, float):
            with suppress(ValueError):
                return number(value)
    # A date compares as its midnight, and a time by its wall clock.
    if isinstance(value, datetime):
        return value.replace(tzinfo=None)
    return datetime.combine(value, time()) if isinstance(value, date) else value
