"""Converts a value for a column of text, bytes, JSON or enumerations."""

import json
from typing import Any

from monitor.runner.warehouse.column_types import Kind
from monitor.runner.warehouse.converters.base import ColumnPair, Unfit, as_text


def to_text(value: Any, pair: ColumnPair) -> str | bool:
    if isinstance(value, bool):
        return value  # Each database has its own spelling.
    text, target = as_text(value), pair.target
    if pair.source.is_padded and target.is_padded:
        text = text.rstrip(" ")
    if target.length is not None and len(text) > target.length:
        raise Unfit("It is too long. Shorten it in the query, or widen the column.")
    if target.dialect == "postgresql" and "\0" in text:
        raise Unfit("PostgreSQL's text cannot hold a NUL character. Use a binary column.")
    if target.dialect == "mariadb" and target.is_padded and text.endswith(" "):
        raise Unfit("It would lose the spaces at its end. Trim it in the query, or use VARCHAR.")
    return text


def to_binary(value: Any, pair: ColumnPair) -> bytes:
    raw = value if isinstance(value, bytes) else as_text(value).encode()
    if pair.target.is_padded and len(raw) != pair.target.length:
        raise Unfit("It does not have the column's length. Use VARBINARY.")
    return raw


def to_json(value: Any, pair: ColumnPair) -> object:
    return json.dumps(value) if isinstance(value, bool) else to_text(value, pair)


def to_other(value: Any, pair: ColumnPair) -> object:
    is_geometry = isinstance(value, bytes) and pair.target.dialect == "mariadb"
    return value if is_geometry else to_text(value, pair)


def to_members(value: Any, pair: ColumnPair) -> str:
    text, target = as_text(value), pair.target
    given = (text.split(",") if text else []) if target.kind is Kind.SET else [text]
    if not set(given) <= set(target.members):
        raise Unfit("It is not one of the column's values, letter for letter.")
    return text
