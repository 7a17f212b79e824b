"""How much one receiver has been sent lately, and so how much more it may be sent."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Self

from monitor.common.clock import HOUR, MINUTE

MOST_SINGLE_MAILS = 5
"""In a minute. More than this is a storm, and goes as a digest."""
_LONGEST_DIGEST_GAP = 15 * MINUTE
# Nine at any pace and then one in each quarter of an hour make twelve an hour at most. A plain
# limit of twelve could be spent in three minutes, and then hold a mail for the rest of the hour.
_FREE_ROUTINE_MAILS = 9
_ROUTINE_GAP = 15 * MINUTE
_CAUSES_REMEMBERED = 500


@dataclass(frozen=True)
class RateLimit:
    """One receiver's recent mails. It is stored as JSON, so keep the names of its fields."""

    singles: Sequence[float] = ()
    """When the single mails of the last minute were made."""
    routine: Sequence[float] = ()
    """When the mails of the last hour were made that held nothing urgent."""
    digest_at: float = 0
    gap: float = 0
    """The wait after the storm's last regular digest, which was made at `digest_at`."""
    urgent_digest_at: float = 0
    """When new causes last made a digest between two regular ones."""
    causes: Sequence[str] = ()
    """The critical causes that were mailed in this storm, or just before it."""

    @classmethod
    def from_stored(cls, stored: Mapping[str, Any]) -> Self:
        return cls(**{f.name: stored[f.name] for f in fields(cls) if f.name in stored})

    def as_of(self, now: float) -> Self:
        """Without what is too old to count, or lies ahead because the clock was set back."""
        recent = replace(
            self,
            singles=[at for at in self.singles if 0 <= now - at < MINUTE],
            routine=[at for at in self.routine if 0 <= now - at < HOUR],
        )
        if max(self.digest_at, self.urgent_digest_at) <= now < self.next_digest_at + MINUTE:
            return recent
        causes = recent.causes if recent.singles else ()
        return replace(recent, digest_at=0, gap=0, urgent_digest_at=0, causes=causes)

    @property
    def next_digest_at(self) -> float:
        return self.digest_at + self.gap

    @property
    def next_new_cause_at(self) -> float:
        return min(max(self.digest_at, self.urgent_digest_at) + MINUTE, self.next_digest_at)

    @property
    def next_routine_at(self) -> float:
        if len(self.routine) < _FREE_ROUTINE_MAILS:
            return 0
        return min(self.routine[-1] + _ROUTINE_GAP, self.routine[-_FREE_ROUTINE_MAILS] + HOUR)

    @property
    def routine_allowance(self) -> int:
        """How many routine mails may go together once `next_routine_at` has come."""
        return max(1, _FREE_ROUTINE_MAILS - len(self.routine))

    def is_crowded_by(self, mails: int) -> bool:
        return len(self.singles) + mails > MOST_SINGLE_MAILS

    def after_singles(self, count: int, now: float) -> Self:
        counted = replace(self, singles=[*self.singles, *[now] * count])
        storm_is_over = now >= self.next_digest_at
        return replace(counted, digest_at=0, gap=0) if storm_is_over else counted

    def after_storm_digest(self, now: float, hurry: bool) -> Self:
        if now < self.next_digest_at and not hurry:
            return replace(self, urgent_digest_at=now)
        gap = min(2 * self.gap, _LONGEST_DIGEST_GAP) if self.gap and not hurry else MINUTE
        return replace(self, digest_at=now, gap=gap)

    def after_routine(self, count: int, now: float) -> Self:
        return replace(self, routine=[*self.routine, *[now] * count])

    def after_causes(self, causes: Iterable[str]) -> Self:
        known = list(dict.fromkeys([*self.causes, *causes]))
        return replace(self, causes=known[-_CAUSES_REMEMBERED:])
