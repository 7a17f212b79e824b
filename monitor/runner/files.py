"""Connections to DuckDB, which reads CSV and Parquet files.

Left alone, DuckDB guesses from a sample which lines are titles or comments, and which columns are
numbers or dates, and it looks for files in the working folder. So each statement is completed
before it is sent: `read_csv` is told to guess only the separator, and paths get their folder.
"""

import glob
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sqlalchemy import Engine, event

from monitor.common.errors import LoadwatchError
from monitor.runner import sqltext
from monitor.runner.sqltext import Token

_CSV_READERS = {"read_csv", "read_csv_auto"}
_OTHER_READERS = re.compile(r"read_(parquet|n?d?json\w*|text|blob|xlsx)|parquet_\w+|glob|sniff_csv")
_CSV_FILE = re.compile(r"'.*\.[ct]sv(\.gz|\.zst)?'", re.IGNORECASE | re.DOTALL)
_CSV_DEFAULTS = {"header": "true", "skip": "0", "comment": "''", "quote": "'\"'"}
_SYNONYMS = {
    "column_names": "names",
    "date_format": "dateformat",
    "timestamp_format": "timestampformat",
}
_BEFORE_A_TABLE = {"from", "join"}
_AFTER_THE_TABLES = {
    "select",
    "where",
    "group",
    "order",
    "having",
    "qualify",
    "window",
    "limit",
    "set",
}
_ABSOLUTE = r"^([/\\~]|[A-Za-z][A-Za-z0-9+]*:)"  # Also a drive, or an address such as s3://.


@dataclass(frozen=True)
class Notation:
    """How a file writes numbers."""

    decimal_separator: str
    thousands: str

    def plain(self, text: str) -> str | None:
        """The number in the form 1234.5, or None if the text is not a number in this notation."""
        point, group = map(re.escape, (self.decimal_separator, self.thousands))
        whole = rf"[+-]?(\d*|[1-9]\d{{0,2}}({group}\d{{3}})+)"
        if not re.fullmatch(rf"\s*{whole}({point}\d*)?([eE][+-]?\d+)?\s*", text):
            return None
        return text.replace(self.thousands, "").replace(self.decimal_separator, ".")


@dataclass(frozen=True)
class _Call:
    """A call of a function that reads files, by the positions of its tokens."""

    name: str
    opening: int
    path_end: int
    """The last token of the first argument."""
    closing: int
    options: dict[str, str]


def prepare(engine: Engine, folder: Path) -> None:
    """Makes the engine complete each statement, with `folder` as the start of relative paths."""
    start = _quoted(glob.escape(f"{folder.absolute().as_posix()}/"))
    whole = f"case when regexp_matches(path, '{_ABSOLUTE}') then path else {start} || path end"

    @event.listens_for(engine, "connect")
    def set_up(raw: Any, _record: object) -> None:
        # With it, a date that is cast to text comes as the file spells it, not as it was read.
        raw.execute("set disabled_optimizers = 'type_pushdown'")
        raw.execute(
            f"create temporary macro loadwatch_path(path varchar) as {whole}, "
            f"(paths varchar[]) as list_transform(paths, lambda path: {whole})"
        )

    @event.listens_for(engine, "before_cursor_execute", retval=True)
    def complete(_connection: Any, _cursor: Any, sql: str, binds: Any, *_: Any) -> tuple[str, Any]:
        return completed(sql, folder.absolute()), binds


def completed(sql: str, folder: Path) -> str:
    tokens = _with_csv_files_as_calls(sqltext.tokens(sql, "duckdb"))
    texts = [token.text for token in tokens]
    for call in _calls(tokens):
        texts[call.opening] += "loadwatch_path("
        texts[call.path_end] += ")"
        if call.name in _CSV_READERS:
            added = "".join(f", {name}={value}" for name, value in _missing_options(call.options))
            texts[call.closing] = f"{added})"
    for position in _file_names(tokens):
        path = _unquoted(texts[position])
        if not re.match(_ABSOLUTE, path):
            texts[position] = _quoted((folder / path).as_posix())
    return "".join(texts)


def reads_csv(sql: str) -> bool:
    tokens = _with_csv_files_as_calls(sqltext.tokens(sql, "duckdb"))
    return any(call.name in _CSV_READERS for call in _calls(tokens))


def reads_whole_years(sql: str) -> bool:
    """Whether `read_csv` is given a format with %Y, which DuckDB also lets match `27`."""
    return any(
        "%Y" in call.options.get(option, "")
        for call in _calls(sqltext.tokens(sql, "duckdb"))
        for option in ("dateformat", "timestampformat")
    )


def notation(sql: str) -> Notation | None:
    """What the statement's `read_csv` says of numbers. Its columns are text, so we apply that."""
    found = {
        (call.options.get("decimal_separator", "'.'"), call.options.get("thousands", "''"))
        for call in _calls(sqltext.tokens(sql, "duckdb"))
        if call.name in _CSV_READERS
    }
    if len(found) > 1:
        raise LoadwatchError(
            "The query reads files that write numbers in different ways. Copy each in its own step."
        )
    return Notation(*map(_unquoted, found.pop())) if found - {("'.'", "''")} else None


def _missing_options(given: dict[str, str]) -> Iterator[tuple[str, str]]:
    if given.keys() & {"names", "columns"} and "header" not in given:
        raise LoadwatchError(
            "read_csv is given the names of the columns, so the file may have no header line. "
            "Add header=true or header=false."
        )
    defaults = {**_CSV_DEFAULTS, "escape": given.get("quote", _CSV_DEFAULTS["quote"])}
    if not given.keys() & {"all_varchar", "auto_type_candidates"}:
        dated = [f"'{kind}', " for kind in ("timestamp", "date") if f"{kind}format" in given]
        defaults["auto_type_candidates"] = f"[{''.join(dated)}'varchar']"
    # Without this, a column that is declared as a date has its day and month guessed.
    defaults["dateformat"] = "'%Y-%m-%d'"
    return ((name, value) for name, value in defaults.items() if name not in given)


def _solid(tokens: list[Token]) -> list[int]:
    return [position for position, token in enumerate(tokens) if token.kind != "space"]


def _calls(tokens: list[Token]) -> Iterator[_Call]:
    solid = _solid(tokens)
    for index, position in enumerate(solid[:-1]):
        name = tokens[position].text.lower().strip('"')
        is_reader = name in _CSV_READERS or _OTHER_READERS.fullmatch(name)
        if not is_reader or tokens[solid[index + 1]].text != "(":
            continue
        arguments: list[list[int]] = [[]]
        depth = 0
        for inner in solid[index + 2 :]:
            text = tokens[inner].text
            depth += (text in "([{") - (text in ")]}")
            if depth < 0:
                if arguments[0]:
                    options = dict(
                        _option([tokens[at] for at in one]) for one in arguments[1:] if one
                    )
                    yield _Call(name, solid[index + 1], arguments[0][-1], inner, options)
                break
            if depth == 0 and text == ",":
                arguments.append([])
            else:
                arguments[-1].append(inner)


def _option(tokens: list[Token]) -> tuple[str, str]:
    name = tokens[0].text.lower().strip('"')
    return _SYNONYMS.get(name, name), "".join(token.text for token in tokens[1:]).lstrip(":=>")


def _file_names(tokens: list[Token]) -> Iterator[int]:
    """Where a text stands for a file: `from 'a.parquet'`, `copy t to 'a.csv'`."""
    # For each open bracket: whether it holds a statement, and whether that is listing its tables.
    is_statement, lists_tables = [True], [False]
    before = ""
    words = [(position, tokens[position].text.lower()) for position in _solid(tokens)]
    for position, word in words:
        if word in "([{":
            is_statement.append(False)  # As in extract(year from '2027-01-31').
            lists_tables.append(False)
        elif word in ")]}" and len(is_statement) > 1:
            del is_statement[-1], lists_tables[-1]
        elif word in _BEFORE_A_TABLE and before != "distinct":
            lists_tables[-1] = is_statement[-1] = is_statement[-1] or before == "("
        elif word in _AFTER_THE_TABLES:
            is_statement[-1], lists_tables[-1] = is_statement[-1] or word == "select", False
        elif word.startswith("'") or (
            word.startswith('"') and _CSV_FILE.fullmatch(f"'{word[1:-1]}'")
        ):
            is_table = lists_tables[-1] and before in {*_BEFORE_A_TABLE, ","}
            if is_table or (words[0][1], before, len(is_statement)) == ("copy", "to", 1):
                yield position
        before = word if (before, word) != ("distinct", "from") else ""


def _with_csv_files_as_calls(tokens: list[Token]) -> list[Token]:
    """`from 'a.csv'` means `from read_csv('a.csv')`, but has no place for options."""
    texts = [token.text for token in tokens]
    is_copy = "".join(texts).lstrip()[:4].lower() == "copy"
    for position in _file_names(tokens):
        path = _quoted(_unquoted(texts[position]))
        is_inner = texts[:position].count("(") > texts[:position].count(")")
        if _CSV_FILE.fullmatch(path) and (is_inner or not is_copy):
            texts[position] = f"read_csv({path})"
    return sqltext.tokens("".join(texts), "duckdb")


def _quoted(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def _unquoted(literal: str) -> str:
    return literal[1:-1].replace(literal[0] * 2, literal[0])
