"""The configuration file, as far as both programs share it."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

from pydantic import Field, PrivateAttr

from monitor.errors import UsageError
from monitor.settings.databases import Repository
from monitor.settings.document import Document, read_document
from monitor.settings.runner import Runner
from monitor.settings.smtp import Smtp
from monitor.settings.validation import validate
from monitor.settings.values import Model, Pattern

_REFERENCE = re.compile(r"\$(\$)?\{(file:)?([^{}]+)\}")


class Config(Model):
    """What the runner reads. The watcher's configuration gives the other sections their types."""

    repositories: dict[str, Repository] = Field(
        min_length=1, description="The repositories, by the name that mails and metrics show."
    )
    smtp: Smtp | None = Field(None, description="The mail server.")
    mask: tuple[Pattern, ...] = Field(
        (), description="Regular expressions to hide in error text, besides passwords."
    )
    runner: Runner | None = Field(None, description="Only where plans are run.")

    state: Any = None
    http: Any = None
    receivers: Any = None
    rules: Any = None
    alerts: Any = None
    maintenance: Any = None
    summary: Any = None
    heartbeat: Any = None
    templates: Any = None

    _document: Document = PrivateAttr()
    _files: tuple[Path, ...] = PrivateAttr(())

    @property
    def document(self) -> Document:
        """The file as it was read, for errors that need a line."""
        return self._document

    @property
    def files(self) -> tuple[Path, ...]:
        """The file and the secret files that it reads: a change in any is a change of settings."""
        return self._files


C = TypeVar("C", bound=Config)


def load_config(path: Path, model: type[C], environment: Mapping[str, str] = os.environ) -> C:
    if not path.exists():
        raise UsageError(
            f"{path}: no such file. Write one with `loadwatch init`, or name yours with -c FILE."
        )
    files = [path]

    def resolve(reference: re.Match[str]) -> str:
        escaped, is_file, name = reference.groups()
        if escaped:
            return reference[0][1:]
        try:
            if is_file:
                files.append(path.parent / name)
                return files[-1].read_text("utf-8-sig").rstrip("\r\n")
            return environment[name]
        except KeyError:
            raise ValueError(f"the environment variable {name} is not set. Set it.") from None
        except OSError as error:
            raise ValueError(f"cannot read {files[-1]}: {error.strerror}.") from None

    document = read_document(path, lambda text: _REFERENCE.sub(resolve, text))
    config = validate(document, model)
    config._document, config._files = document, tuple(files)
    return config
