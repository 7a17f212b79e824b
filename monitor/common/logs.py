"""The log of a long-running command: to standard error, one line each, without secrets."""

import json
import logging
import os
import sys
from datetime import UTC, datetime

from monitor.common.masking import mask


class _Formatter(logging.Formatter):
    """Masks each record, and writes it as text or as JSON."""

    def __init__(self, as_json: bool) -> None:
        super().__init__()
        self._as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        message = mask(super().format(record))
        if self._as_json:
            fields = {"time": time, "level": record.levelname.lower(), "logger": record.name}
            return json.dumps(fields | {"thread": record.threadName, "message": message})
        line = "".join(c if c.isprintable() else " " for c in message)
        return f"{time} {record.levelname:<7} {line}"


def start_logging() -> None:
    """LOADWATCH_LOG may hold `json`, `debug` or both."""
    choices = os.environ.get("LOADWATCH_LOG", "").lower()
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(_Formatter("json" in choices))
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("monitor").setLevel(logging.DEBUG if "debug" in choices else logging.INFO)
    # It warns of every run that a busy moment delays.
    logging.getLogger("apscheduler").setLevel(logging.ERROR)
