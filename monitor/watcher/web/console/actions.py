"""What the console's forms do."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from monitor.common.errors import UsageError
from monitor.watcher.state import handover
from monitor.watcher.state.alerts import Alert, require_alert
from monitor.watcher.state.silences import end_silence, load_silences
from monitor.watcher.web.backend import Backend
from monitor.watcher.web.console.pages.jobs import require_job
from monitor.watcher.web.silencing import match_of, silence_once

FIELDS = ("acknowledgement", "comment", "length", "next")


@dataclass(frozen=True)
class Action:
    """A form that was sent. If a sign-in comes between, it is carried through that."""

    address: str
    """Such as alerts/7/ack."""
    subject: int
    fields: Mapping[str, str]
    kind: "_Kind"

    @classmethod
    def at(cls, address: str, form: Mapping[str, str]) -> "Action | None":
        found = re.fullmatch("([a-z]+)/([0-9]{1,18})/([a-z]+)", address)
        kind = _KINDS.get((found[1], found[3])) if found else None
        if not (found and kind):
            return None
        return cls(address, int(found[2]), {name: form.get(name, "") for name in FIELDS}, kind)

    @property
    def words(self) -> str:
        return self.kind.words.format(self.subject, **self.fields)

    def perform(self, backend: Backend, by: str) -> str:
        """Gives the page to show next."""
        self.kind.perform(backend, self, by)
        return self.fields["next"] or self.kind.page.format(self.subject)


@dataclass(frozen=True)
class _Kind:
    """One kind of action: what it does, what it is called, and its page."""

    perform: Callable[[Backend, Action, str], None]
    words: str
    page: str


def _acknowledge(backend: Backend, action: Action, by: str) -> None:
    handover.acknowledge(
        backend.store, action.subject, by, backend.clock(), action.fields["comment"]
    )


def _take_back(backend: Backend, action: Action, by: str) -> None:
    given = _alert(backend, action).acknowledgements
    # After a double tap, the second would take back everybody else's.
    if any(its.stands and str(its.id) == action.fields["acknowledgement"] for its in given):
        handover.take_back(backend.store, action.subject, by, backend.clock())


def _close(backend: Backend, action: Action, by: str) -> None:
    if not action.fields["comment"].strip():
        raise UsageError("Give the reason for closing it, for whoever looks later.")
    if not _alert(backend, action).closed_at:
        handover.close(backend.store, action.subject, by, backend.clock(), action.fields["comment"])


def _alert(backend: Backend, action: Action) -> Alert:
    with backend.store.reading() as connection:
        return require_alert(connection, action.subject, backend.clock())


def _silence_alert(backend: Backend, action: Action, by: str) -> None:
    fields = action.fields
    silence_once(backend, fields["length"], by, fields["comment"], alert_id=action.subject)


def _silence_job(backend: Backend, action: Action, by: str) -> None:
    with backend.store.reading() as connection:
        job = require_job(connection, action.subject)
    silence_once(backend, action.fields["length"], by, action.fields["comment"], match_of(job))


def _end_silence(backend: Backend, action: Action, _by: str) -> None:
    now = backend.clock()
    with backend.store.reading() as connection:
        ends = {silence.id: silence.ends_at for silence in load_silences(connection, 0)}
    has_ended = action.subject in ends and ends[action.subject] <= now
    if not has_ended:  # A second tap, or another tab, finds nothing left to do.
        end_silence(backend.store, action.subject, now)


_KINDS = {
    ("alerts", "ack"): _Kind(_acknowledge, "acknowledge alert {}", "alerts/{}"),
    ("alerts", "unack"): _Kind(
        _take_back, "take back the acknowledgement of alert {}", "alerts/{}"
    ),
    ("alerts", "close"): _Kind(_close, "close alert {}", "alerts/{}"),
    ("alerts", "silence"): _Kind(_silence_alert, "silence alert {} for {length}", "alerts/{}"),
    ("jobs", "silence"): _Kind(_silence_job, "silence job {} for {length}", "jobs/{}"),
    ("silences", "end"): _Kind(_end_silence, "end silence {}", ""),
}
