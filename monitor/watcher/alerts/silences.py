"""Silences and maintenance windows: they postpone a mail, and waive it if the job recovers."""

from collections.abc import Sequence
from dataclasses import dataclass

from monitor.watcher.alerts.records import Finding
from monitor.watcher.records import RUN, SESSION
from monitor.watcher.settings.match import Match, matches
from monitor.watcher.settings.watching import WatchSettings, Window


@dataclass(frozen=True)
class Silence:
    starts_at: float
    ends_at: float
    match: Match
    rule: str | None = None
    alert_id: int | None = None
    comment: str = ""
    id: int = 0

    @property
    def description(self) -> str:
        if self.alert_id is not None:
            return f"alert {self.alert_id}"
        parts = [f"{key} {', '.join(globs)}" for key, globs in self.match if any(globs)]
        return "; ".join(parts + ([f"rule {self.rule}"] if self.rule else []))

    def covers(self, finding: Finding) -> bool:
        if self.alert_id is not None:
            return self.alert_id == finding.alert_id
        rules = (self.rule,) if self.rule else ()
        return matches(rules, finding.rule) and _matches(self.match, finding)


@dataclass(frozen=True)
class Mute:
    until: float
    reason: str


class Silences:
    def __init__(self, silences: Sequence[Silence], settings: WatchSettings) -> None:
        self._silences = silences
        self._settings = settings
        self._window_ends: dict[tuple[int, str, float], float] = {}

    def mute(self, finding: Finding, at: float) -> Mute | None:
        """The longest-lasting silence that covers the finding at that time."""
        found = [
            Mute(silence.ends_at, f"silence {silence.id}")
            for silence in self._silences
            if silence.starts_at <= at < silence.ends_at and silence.covers(finding)
        ]
        for window in self._settings.maintenance:
            end = self._end(window, finding.facts.repository, at)
            if end > at and _matches(window.match, finding):
                found.append(Mute(end, f"maintenance window '{window.name}'"))
        return max(found, key=lambda mute: mute.until, default=None)

    def waiver(self, finding: Finding) -> Mute | None:
        """The silence in which it recovered, if it also came about in one."""
        # The repository's times are whole seconds, rounded down.
        if finding.mended_at is None or not self.mute(finding, finding.at + 1):
            return None
        return self.mute(finding, finding.mended_at + 1)

    def _end(self, window: Window, repository: str, at: float) -> float:
        key = id(window), repository, at
        if key not in self._window_ends:
            start = window.starts.before(at + 0.001, self._settings.zone_of(repository))
            self._window_ends[key] = start + window.lasts
        return self._window_ends[key]


def _matches(match: Match, finding: Finding) -> bool:
    # The watcher's own trouble is muted only by naming the repository that it is about.
    return (finding.kind in (SESSION, RUN) or bool(match.repository)) and match.matches(
        finding.labels
    )
