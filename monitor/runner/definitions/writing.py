"""Writes definitions as a person would."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import yaml

from monitor.common.errors import InvalidFiles, UsageError
from monitor.common.settings.document import Document
from monitor.common.settings.validation import validate
from monitor.runner.definitions.root import Definitions

_LONGEST_STEM = 60  # Characters, each of which can take four of a file name's 255 bytes.


class _Dumper(yaml.SafeDumper):
    """Indents lists, uses no aliases, and keeps long texts readable."""

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, indentless=False)

    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_text(self, text: str) -> yaml.ScalarNode:
        # Only double quotes keep the rarer kinds of line break.
        is_plain = text.replace("\n", "").isprintable()
        style = '"' if not is_plain else "|" if "\n" in text else None
        return self.represent_scalar("tag:yaml.org,2002:str", text, style)


_Dumper.add_representer(str, _Dumper.represent_text)


def file_name(name: str) -> str:
    """Where a definition of this name goes. It never leaves its folder, and is never hidden."""
    return re.sub(r"[^\w-]+", "_", name)[:_LONGEST_STEM] + ".yaml"


def refuse_invalid(sections: Mapping[str, Any]) -> None:
    try:
        validate(Document(Path(), sections), Definitions)
    except InvalidFiles as error:
        raise UsageError(error.problems[0].text) from None


def write_new(path: Path, comment: Iterable[str], sections: Mapping[str, Any]) -> None:
    """Writes a file that does not exist yet."""
    lines = [line for text in comment for line in text.splitlines() or [""]]
    visible = ("".join(c if c.isprintable() else " " for c in line) for line in lines)
    parts = ["".join(f"# {line}".rstrip() + "\n" for line in visible)]
    for section, content in sections.items():
        options: dict[str, Any] = {"sort_keys": False, "allow_unicode": True, "width": 100}
        parts.append(yaml.dump({section: content}, Dumper=_Dumper, **options))
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("x", encoding="utf-8") as file:
        file.write("\n".join(parts))
