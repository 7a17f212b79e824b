"""What only the repository knows of a session or plan run: read by its key, when asked for."""

import threading
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import Row

from monitor.common.clock import HOUR
from monitor.common.codes import Status
from monitor.common.settings.databases import Repository
from monitor.watcher.records import RUN, Attempt
from monitor.watcher.sources.odi import ancestry
from monitor.watcher.sources.odi.failures import Failures
from monitor.watcher.sources.odi.reader import LoginRejected, Reader, Unreadable
from monitor.watcher.sources.odi.rows import instant, text, whole
from monitor.watcher.sources.odi.statements import Layout
from monitor.watcher.web.source import Source

_TIMEOUT = 3
_PAUSE_AFTER_FAULT = 15
_DEEPEST = 100
_KINDS = {"SE": "serial", "PA": "parallel", "CS": "case", "EX": "exception"}


@dataclass
class Line:
    """A step in a tree."""

    name: str
    status: str | None = None
    """None for one that has not started."""
    began_at: float | None = None
    ended_at: float | None = None
    rows: int | None = None
    depth: int = 0
    kind: str = ""
    session: int | None = None
    attempt_id: int | None = None


@dataclass
class _Link:
    settings: Repository
    reader: Reader
    turn: threading.Lock = field(default_factory=threading.Lock)
    layout: Layout | None = None
    looked_at: float = 0
    paused_until: float = 0


class Live:
    """One read at a time in each repository, on a connection that is closed afterwards."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._links: dict[str, _Link] = {}

    def steps(self, repository: str, attempt: Attempt) -> list[Line] | None:
        """Also fills in the attempt's error and plan. None if the repository cannot be read."""
        link, now = self._link(repository), self._source.clock()
        if link is None or not link.turn.acquire(timeout=_TIMEOUT):
            return None
        reader = link.reader
        try:
            if now < link.paused_until:
                return None
            if abs(now - link.looked_at) > HOUR:
                link.layout, link.looked_at = reader.layout, now
            reader.adopt(link.layout)
            return self._read(reader, attempt, now)
        except Unreadable as error:
            # Each rejected login brings the account nearer to being locked, so wait for a reload.
            rejected = isinstance(error, LoginRejected)
            link.paused_until = float("inf") if rejected else now + _PAUSE_AFTER_FAULT
            link.looked_at = 0
            return None
        finally:
            reader.close()
            link.turn.release()

    def _link(self, repository: str) -> _Link | None:
        settings = self._source.config.repositories.get(repository)
        health = self._source.health.repositories.get(repository)
        if settings is None or (health and health.error):
            return None
        link = self._links.get(repository)
        if link is None or link.settings is not settings:
            impatient = settings.model_copy(update={"timeout": _TIMEOUT})
            link = self._links[repository] = _Link(settings, Reader(impatient))
        return link

    def _read(self, reader: Reader, attempt: Attempt, now: float) -> list[Line]:
        if attempt.kind == RUN:
            lines = _PlanTree(reader, attempt, now).lines()
        else:
            if attempt.instance is None:
                ancestry.place(reader, [attempt])
            rows = sorted(
                reader.rows_for("session_outline", [attempt.number]),
                key=lambda row: (row.turn or 0, row.step_no, row.run_no),
            )
            lines = [_line(r.step_name or r.older_name, r.step_no, r, reader, now) for r in rows]
        if attempt.status in (Status.ERROR, Status.WARNING):
            Failures(reader, self._source.config.mask).explain([attempt])
        return lines


class _PlanTree:
    def __init__(self, reader: Reader, run: Attempt, now: float) -> None:
        self._reader, self._now = reader, now
        rows = list(reader.rows_for("plan_outline", [run.number]))
        self._logs = {row.step_no: row for row in rows if row.run_no == run.run}
        steps = {row.step_no: row for row in rows}
        self._below: dict[Any, list[Row[Any]]] = defaultdict(list)
        for step in sorted(steps.values(), key=lambda row: (row.turn or 0, row.step_no)):
            self._below[step.parent_no if step.parent_no in steps else None].append(step)
        self._handlers: dict[Any, dict[Any, Row[Any]]] = defaultdict(dict)
        for row in reader.rows_for("plan_handlers", [run.number]):
            if row.run_no == run.run:
                self._handlers[row.handled_no][row.step_no] = row

    def lines(self) -> list[Line]:
        roots = [step for step in self._below[None] if step.step_type != "EX"]
        return list(self._walk(roots, self._logs, 0))

    def _walk(
        self, steps: Sequence[Row[Any]], logs: Mapping[Any, Row[Any]], depth: int
    ) -> Iterator[Line]:
        if depth >= _DEEPEST:
            return
        for step in steps:
            log = logs.get(step.step_no)
            line = _line(step.step_name, step.step_no, log, self._reader, self._now)
            line.depth, line.kind = depth, _KINDS.get(step.step_type, "")
            line.session = whole(log.row_no) if log else None
            line.rows = line.rows if line.session else None
            yield line
            yield from self._walk(self._below[step.step_no], logs, depth + 1)
            if logs is self._logs and (handled := self._handlers.get(step.step_no)):
                handlers = [top for top in self._below[None] if top.step_no in handled]
                yield from self._walk(handlers, handled, depth + 1)


def _line(name: Any, position: Any, log: Row[Any] | None, reader: Reader, now: float) -> Line:
    line, zone = Line(text(name) or f"step {int(position)}"), reader.settings.timezone
    if log is not None:
        line.status, line.rows = text(log.status), int(log.inserts or 0) + int(log.updates or 0)
        line.began_at, line.ended_at = instant(log.began, zone, now), instant(log.ended, zone, now)
    return line
