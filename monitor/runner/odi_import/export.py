"""Reads an ODI export: a flat list of objects, each one row of a repository table."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from xml.parsers import expat

from monitor.common.errors import InvalidFiles, Problem

LARGEST_EXPORT = 128 * 2**20
MOST_ELEMENTS = 2_000_000
MOST_OBJECTS = 250_000
DEEPEST_ELEMENT = 20
LONGEST_TEXT = 2**20  # Of one field that is read, and of one tag.

_CHUNK = 2**16
_CLASSES_READ = frozenset(
    {
        "SnpLoadPlan",
        "SnpLpStep",
        "SnpLpStepVar",
        "SnpLpVar",
        "SnpPlanAgent",
        "SnpVarPlanAgent",
        "SnpScenFolder",
        "SnpFKXRef",
        "SnpExpTxtHeader",
    }
)


@dataclass(eq=False, slots=True)
class ExportRow:
    """One object. A field that is null, blank or absent is not in `fields`."""

    file: Path
    line: int
    fields: dict[str, str] = field(default_factory=dict)

    def text(self, name: str) -> str:
        return self.fields.get(name.lower(), "").strip()

    def value(self) -> str | None:
        """The value of a variable, in which spaces count."""
        return self.fields.get("varvalue") or self.fields.get("varlongvalue")

    def required(self, name: str) -> str:
        if not (text := self.text(name)):
            raise self.refusal(f"this object has no {name}. Export the load plan again.")
        return text

    def number(self, name: str) -> int | None:
        if not (text := self.text(name)):
            return None
        if not re.fullmatch(r"-?[0-9]{1,19}", text):
            raise self.refusal(f"{name} is '{text[:40]}', where a whole number is expected.")
        return int(text)

    def refusal(self, text: str) -> InvalidFiles:
        return InvalidFiles([Problem(self.file, self.line, text)])


@dataclass(frozen=True)
class Export:
    """The objects of one export file, which can be looked up by a field."""

    rows: dict[str, list[ExportRow]]
    """By the last segment of the class name."""
    _groups: dict[tuple[str, str], dict[str, list[ExportRow]]] = field(default_factory=dict)

    def having(self, kind: str, name: str, text: str) -> list[ExportRow]:
        """The rows of a class whose field `name` holds `text`."""
        if (kind, name) not in self._groups:
            groups = self._groups[kind, name] = defaultdict(list)
            for row in self.rows[kind]:
                groups[row.text(name)].append(row)
        return self._groups[kind, name][text] if text else []


def read_export(path: Path) -> Export:
    reader = _ExportParser(path)
    try:
        with path.open("rb") as file:
            if path.stat().st_size > LARGEST_EXPORT:
                raise _too_much(path, None, f"is larger than {LARGEST_EXPORT >> 20} MB")
            while chunk := file.read(_CHUNK):
                reader.feed(chunk)
            reader.parser.Parse(b"", True)
    except OSError as error:
        problem = Problem(path, None, f"cannot be read: {error.strerror}.")
    except expat.ExpatError as error:
        cause = f"not well-formed XML: {expat.ErrorString(error.code)}."
        problem = Problem(path, error.lineno, f"{cause} Give the file just as ODI exported it.")
    except (LookupError, ValueError) as error:
        text = f"its encoding cannot be read ({error}). Export it as UTF-8 or ISO-8859-1."
        problem = Problem(path, 1, text)
    else:
        if reader.rows["SnpLoadPlan"]:
            return Export(reader.rows)
        text = "holds no load plan. Export the load plan itself; scenarios cannot be imported."
        problem = Problem(path, None, text)
    raise InvalidFiles([problem])


def _too_much(path: Path, line: int | None, text: str) -> InvalidFiles:
    return InvalidFiles([Problem(path, line, f"{text}. Export fewer objects at a time.")])


class _ExportParser:
    """Keeps only what an import uses, as a smart export can carry megabytes of other things."""

    def __init__(self, path: Path) -> None:
        self.rows: dict[str, list[ExportRow]] = {kind: [] for kind in _CLASSES_READ}
        self.parser = expat.ParserCreate()
        self.parser.buffer_text = True
        self.parser.StartDoctypeDeclHandler = self._doctype
        self.parser.StartElementHandler = self._start
        self.parser.EndElementHandler = self._end
        self.parser.CharacterDataHandler = self._characters
        self._path = path
        self._row: ExportRow | None = None
        self._field: str | None = None
        self._text = ""
        self._depth = self._elements = self._objects = self._fed = 0

    def feed(self, chunk: bytes) -> None:
        self.parser.Parse(chunk)
        self._fed += len(chunk)
        # Expat holds an unfinished tag or comment whole, and scans it again for each chunk.
        if self._fed - self.parser.CurrentByteIndex > LONGEST_TEXT + _CHUNK:
            raise self._refusal(f"a tag or comment is longer than {LONGEST_TEXT >> 20} MB.")

    def _refusal(self, text: str) -> InvalidFiles:
        return InvalidFiles([Problem(self._path, self.parser.CurrentLineNumber, text)])

    def _doctype(self, *_: object) -> None:
        # Refusing it rules out entity expansion and external entities alike.
        raise self._refusal("has a DOCTYPE, which no ODI export has. Remove it.")

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        self._depth += 1
        self._elements += 1
        self._objects += self._depth == 2
        if self._elements > MOST_ELEMENTS or self._objects > MOST_OBJECTS:
            text = f"has more than {MOST_OBJECTS:,} objects or {MOST_ELEMENTS:,} elements"
            raise _too_much(self._path, self.parser.CurrentLineNumber, text)
        if self._depth == 3 and tag == "Field" and self._row:
            self._field, self._text = attributes.get("name", "").lower(), ""
        elif self._depth == 2:
            kind = attributes.get("class", "").rpartition(".")[2]
            self._row = None
            if tag == "Object" and kind in _CLASSES_READ:
                self._row = ExportRow(self._path, self.parser.CurrentLineNumber)
                self.rows[kind].append(self._row)
        elif self._depth == 1 and tag != "SunopsisExport":
            raise self._refusal(f"is not an ODI export: it starts with <{tag[:40]}>.")
        elif self._depth > DEEPEST_ELEMENT:
            raise self._refusal(f"is nested more than {DEEPEST_ELEMENT} deep, as no export is.")

    def _characters(self, text: str) -> None:
        if self._field is not None:
            self._text += text
            if len(self._text) > LONGEST_TEXT:
                raise self._refusal(f"a field is longer than {LONGEST_TEXT >> 20} MB.")

    def _end(self, tag: str) -> None:
        if self._depth == 3 and self._row and self._field is not None:
            if self._text.strip() not in ("", "null"):
                self._row.fields[self._field] = self._text
            self._field = None
        self._depth -= 1
