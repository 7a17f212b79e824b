"""Runs and sessions as text: the tree of `show`, and the progress of `run`."""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from datetime import datetime

from monitor.cli.common import say
from monitor.common.clock import MINUTE, format_duration
from monitor.common.codes import status_word
from monitor.runner.journal.outline import OutlineItem, in_hand
from monitor.runner.journal.records import cause_of
from monitor.runner.journal.store import Journal
from monitor.runner.values import COUNTERS


def moment(date: datetime | None) -> str:
    return f"{date:%Y-%m-%d %H:%M:%S}" if date else ""


def length(seconds: float | None) -> str:
    if seconds is None:
        return ""
    return f"{seconds:.1f} s" if seconds < MINUTE else format_duration(seconds)


def tree(item: OutlineItem, with_output: bool, first: str = "", rest: str = "") -> Iterator[str]:
    yield first + _line(item, is_top=not first)
    children = item.children
    if (
        item.kind == "step"
        and [task.status for task in children] == [item.status]
        and not with_output
    ):
        children = []  # A step's only task has nothing to add.
    details = [*item.variables]
    if item.error and not any(child.error for child in children):
        details += (cause_of(item.error) or item.error).splitlines()
    if with_output and item.output:
        details += item.output.splitlines()
    yield from (f"{rest}{'│' if children else ' '}   {detail}" for detail in details)
    for child in children:
        branch, trunk = ("└─ ", "   ") if child is children[-1] else ("├─ ", "│  ")
        yield from tree(child, with_output, rest + branch, rest + trunk)


def _line(item: OutlineItem, is_top: bool = False) -> str:
    number = "" if item.id is None else f" {item.id}"
    counts = (f"{name} {n:,}" for name in COUNTERS if (n := getattr(item.counts, name, 0)))
    facts = [
        status_word(item.status) if item.status else "" if item.note else "not started",
        item.note,
        moment(item.started) if is_top else moment(item.started)[11:],
        length(item.seconds),
        *counts,
    ]
    return f"{item.name} [{item.kind}{number}]  {', '.join(filter(None, facts))}"


@contextmanager
def progress(journal: Journal, quiet: bool) -> Iterator[Callable[[int], None]]:
    """Gives what to call with the id. On a terminal, that starts a live display."""
    with ExitStack() as stack:

        def on_start(number: int) -> None:
            if quiet:
                return
            say(f"Started as {number}.", err=True)
            if sys.stderr.isatty():
                from rich.console import Console
                from rich.live import Live
                from rich.text import Text

                live = Live(
                    console=Console(stderr=True),
                    get_renderable=lambda: Text(_in_hand(journal, number)),
                    transient=True,
                    refresh_per_second=2,
                )
                stack.enter_context(live)

        yield on_start


def _in_hand(journal: Journal, number: int) -> str:
    statuses, sessions = in_hand(journal, number)
    for session in sessions:
        session.seconds = journal.seconds_since(session.started) if session.started else None
    tally = ", ".join(
        f"{count} {status_word(status)}" for status, count in sorted(statuses.items())
    )
    return "\n".join([f"Sessions: {tally or 'none yet'}", *(f"  {_line(s)}" for s in sessions)])
