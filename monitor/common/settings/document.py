"""Reads a YAML file into text, lists and mappings that remember their lines.

Scalars stay text, so that `001`, `no` and `18:30` mean what was typed; the models convert them.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from monitor.common.errors import InvalidFiles, Problem

LARGEST_FILE = 16 * 2**20
DEEPEST_NESTING = 200
MOST_VALUES = 1_000_000  # Counted with every alias expanded.
MOST_PROBLEMS = 200
TOO_MANY_PROBLEMS = "has more mistakes than are shown. Is it the right file?"

Location = Sequence[str | int]

_TOO_DEEP = f"is nested more than {DEEPEST_NESTING} deep."
_NULLS = frozenset({"", "~", "null", "Null", "NULL"})
_CURLY_QUOTES = frozenset("\u2018\u2019\u201a\u201c\u201d\u201e")
# It does not quote the text, which may be the rest of a password.
_BARE_IN_BRACES = (
    "something in { } stands without a value. Put a space after each colon, a list in [ ], and "
    "quotes around a value that has a comma."
)
_NO_BREAK_SPACE = "\u00a0"
_RETYPE_SPACE = "Copied text has left a no-break space here. Type an ordinary space instead."


class _Mapping(dict[str, Any]):
    """A mapping that knows the line of each key."""

    __slots__ = ("lines",)
    lines: dict[str, int]


class _List(list[Any]):
    """A list that knows the line of each item."""

    __slots__ = ("lines",)
    lines: list[int]


def is_written_as_null(data: Any, key: str) -> bool:
    """Whether a mapping that was read has this key with no value. It is left out of the data."""
    return isinstance(data, _Mapping) and key in data.lines and key not in data


@dataclass(frozen=True)
class Document:
    """A YAML file's data, in which each value can be traced to its line."""

    path: Path
    data: Any
    problems: Sequence[Problem] = ()
    """Mistakes that did not stop the reading; `validate` reports them with its own."""

    def follow(self, location: Location) -> Iterator[tuple[str | int, int]]:
        """The parts of `location` that the file holds, with their lines."""
        node = self.data
        for part in location:
            held = range(len(node)) if isinstance(node, list) else node
            if hasattr(node, "lines") and part in held:
                yield part, node.lines[part]
                node = node[part]

    def line(self, location: Location) -> int:
        return [1, *(line for _, line in self.follow(location))][-1]

    def problem(self, location: Location, text: str) -> Problem:
        return Problem(self.path, self.line(location), text)


def read_document(path: Path, expand: Callable[[str], str] | None = None) -> Document:
    """Read `path`. `expand` rewrites each value, and raises ValueError to report a problem."""
    try:
        with path.open("rb") as file:
            content = file.read(LARGEST_FILE + 1)
    except OSError as error:
        raise InvalidFiles([Problem(path, None, f"cannot be read: {error.strerror}.")]) from None
    reader = _Reader(path, content, expand)
    try:
        if len(content) > LARGEST_FILE:
            raise reader.refusal(None, f"is larger than {LARGEST_FILE >> 20} MB. Split it.")
        return Document(path, reader.document(), reader.problems)
    except yaml.MarkedYAMLError as error:
        mark, problem = error.problem_mark, error.problem or ""
        if error.context_mark and "block" not in (error.context or "") and "tab " not in problem:
            mark = error.context_mark
        text = f"not valid YAML: {problem}. {_remedy(content, mark.line if mark else 0)}"
        if "nesting depth" in problem:  # The parser reads ahead, and can meet its own limit first.
            text = _TOO_DEEP
        raise reader.refusal(mark.line + 1 if mark else None, text) from None
    except yaml.reader.ReaderError as error:
        line = content.count(b"\n", 0, error.position) + 1
        raise reader.refusal(line, f"{error.reason}. Save the file as UTF-8 text.") from None


def _remedy(content: bytes, index: int) -> str:
    line = b"".join(content.splitlines()[index : index + 1])
    if b"\t" in line:
        return "Indent with spaces, not tabs."
    if line.lstrip().startswith(b"```"):
        return "Remove the ``` lines, which came along with the copied text."
    if _NO_BREAK_SPACE.encode() in b"".join(content.splitlines()[max(index - 1, 0) : index + 1]):
        return _RETYPE_SPACE
    if b"\\" in line:
        return "Put a value that has a backslash in 'single quotes'."
    return "Check the indentation, and quote a value that starts with * or { or holds ': ' or ${."


class _Anchor(NamedTuple):
    """A value, and what each alias of it counts for against the limits."""

    value: Any
    values: int
    characters: int
    height: int


class _Reader:
    """Builds the data from YAML's events, within limits on its size and depth."""

    def __init__(self, path: Path, content: bytes, expand: Callable[[str], str] | None) -> None:
        self.problems: list[Problem] = []
        self._path = path
        self._expand = expand
        self._next: Callable[[], Any] = yaml.CBaseLoader(content).get_event
        self._anchors: dict[str, _Anchor] = {}
        self._values = self._characters = self._deepest = 0

    def refusal(self, line: int | None, text: str) -> InvalidFiles:
        return InvalidFiles([*self.problems, Problem(self._path, line, text)])

    def document(self) -> Any:
        data = None
        while not isinstance(event := self._next(), yaml.StreamEndEvent):
            if isinstance(event, yaml.NodeEvent) and (value := self._value(event, 0)) is not None:
                if data is not None:
                    line = _line(event)
                    raise self.refusal(line, "a second document starts here. Remove the '---'.")
                data = value
        return {} if data is None else data

    def _value(self, event: Any, depth: int) -> Any:
        kind = type(event)
        if kind is yaml.AliasEvent:
            return self._alias(event, depth)
        values, characters, deepest = self._values, self._characters, self._deepest
        self._values, self._deepest = values + 1, depth
        if kind is yaml.ScalarEvent:
            self._characters += len(event.value)
            value: Any = self._scalar(event)
        else:
            self._deepest += 1
            self._check_size(event)
            is_list = kind is yaml.SequenceStartEvent
            value = self._list(depth) if is_list else self._mapping(depth, event.flow_style)
        if event.anchor:
            sizes = self._values - values, self._characters - characters, self._deepest - depth
            self._anchors[event.anchor] = _Anchor(value, *sizes)
        self._deepest = max(self._deepest, deepest)
        return value

    def _check_size(self, event: Any) -> None:
        if self._values > MOST_VALUES:
            text = f"holds more than {MOST_VALUES:,} values, counting aliases. Split it."
        elif self._characters > LARGEST_FILE:
            text = f"is larger than {LARGEST_FILE >> 20} MB, counting aliases. Split it."
        elif self._deepest > DEEPEST_NESTING:
            text = _TOO_DEEP
        elif len(self.problems) >= MOST_PROBLEMS:
            text = TOO_MANY_PROBLEMS
        else:
            return
        raise self.refusal(_line(event), text)

    def _scalar(self, event: Any) -> str | None:
        text: str = event.value
        if event.tag and not event.tag.startswith("tag:"):
            self._complain(event, "a value that starts with ! needs quotes.")
        elif not event.style and text in _NULLS:
            return None
        elif not event.style and text[0] in _CURLY_QUOTES and text[-1] in _CURLY_QUOTES:
            self._complain(event, 'curly quotes would be part of the value. Use "straight" ones.')
        elif not event.style and _NO_BREAK_SPACE in (text[0], text[-1]):
            self._complain(event, _RETYPE_SPACE)
        elif self._expand:
            try:
                return self._expand(text)
            except ValueError as error:
                self._complain(event, str(error))
        return text

    def _alias(self, event: Any, depth: int) -> Any:
        if event.anchor not in self._anchors:
            raise self.refusal(_line(event), "a value that starts with * needs quotes.")
        anchor = self._anchors[event.anchor]
        self._values += anchor.values
        self._characters += anchor.characters
        self._deepest = max(self._deepest, depth + anchor.height)
        self._check_size(event)
        return anchor.value

    def _list(self, depth: int) -> _List:
        items = _List()
        items.lines = []
        while type(event := self._next()) is not yaml.SequenceEndEvent:
            self._check_size(event)
            if (value := self._value(event, depth + 1)) is not None:
                items.append(value)
                items.lines.append(_line(event))
        return items

    def _mapping(self, depth: int, in_braces: bool) -> _Mapping:
        mapping = _Mapping()
        mapping.lines = {}
        merged: list[Any] = []
        while type(event := self._next()) is not yaml.MappingEndEvent:
            if type(event) is not yaml.ScalarEvent:
                raise self.refusal(_line(event), "a value that starts with { or [ needs quotes.")
            self._check_size(event)
            key, value = event.value, self._value(written := self._next(), depth + 1)
            if _NO_BREAK_SPACE in key and not event.style:
                self._complain(event, _RETYPE_SPACE)
            elif in_braces and value is None and getattr(written, "value", None) == "":
                # {to: a@x, b@y} would otherwise lose b@y without a word.
                self._complain(event, _BARE_IN_BRACES)
            elif key == "<<":
                merged += value if isinstance(value, _List) else [value]
            elif key in mapping.lines:
                self._complain(event, f"'{key}' is already on line {mapping.lines[key]}. Keep one.")
            else:
                mapping.lines[key] = _line(event)
                if value is not None:  # A key without a value takes its default.
                    mapping[key] = value
        for source in merged:
            if not isinstance(source, _Mapping):
                raise self.refusal(_line(event), "<< takes a mapping or a list of mappings.")
            for key in source:
                if key not in mapping.lines:
                    mapping[key], mapping.lines[key] = source[key], source.lines[key]
        return mapping

    def _complain(self, event: Any, text: str) -> None:
        self.problems.append(Problem(self._path, _line(event), text))


def _line(event: Any) -> int:
    return int(event.start_mark.line) + 1
