"""When a receiver hears of an alert again, and when alerts become a digest."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from monitor.common.clock import DAY, HOUR, MINUTE
from monitor.watcher.alerts.records import PendingNotification, Role, Thread, says_recovered

MOST_SINGLE_MAILS = 5
_LONGEST_GAP = 15 * MINUTE


def turn(
    due: Sequence[PendingNotification], thread: Thread | None, acknowledged: bool, wait: float
) -> float:
    """When these notices of one alert are to be mailed; 0 is at once."""
    roles = {owed.notification.role for owed in due}
    if thread is None or Role.NEWS in roles or Role.REMINDER in roles:
        return 0
    # The first recovery and the first relapse go at once; a job that flaps on waits.
    if thread.recoveries == 0 and says_recovered(due):
        return 0
    if thread.recoveries == 1 and thread.said_recovered and Role.REPEAT in roles:
        return 0
    return thread.mailed_at + (DAY if acknowledged and not says_recovered(due) else wait)


@dataclass
class RateLimit:
    """How much one receiver has been sent lately."""

    singles: list[float] = field(default_factory=list)
    gap: float = 0
    digest_at: float = 0
    # When the first and the last of the mails were made that have failed since one was accepted.
    stuck: list[float] = field(default_factory=list)

    @property
    def free_at(self) -> float:
        """Nothing new is composed before this."""
        # While the server defers every mail, ever fewer are made, so that a backlog is a summary.
        backlog = self.stuck[1] + min(self.stuck[1] - self.stuck[0], HOUR) if self.stuck else 0
        return max(self.digest_at + self.gap, backlog)

    def wants_digest(self, alerts: int, oldest: float, now: float, hurry: bool) -> bool:
        """Whether `alerts` that are due, the first since `oldest`, go as one mail. Notes it."""
        self.singles = [at for at in self.singles if 0 <= now - at < MINUTE]
        crowded = len(self.singles) + alerts > MOST_SINGLE_MAILS
        storm_lasts = now < self.digest_at + self.gap + MINUTE and not hurry
        waited = storm_lasts and oldest < self.digest_at + self.gap
        if crowded and (alerts > 1 or not hurry):
            self.gap = min(2 * self.gap, _LONGEST_GAP) if storm_lasts else MINUTE
            self.digest_at = now
            return True
        self.gap = self.digest_at = 0
        digest = waited and alerts > 1
        self.singles += [now] * (1 if digest else alerts)
        return digest

    def note_outcome(self, made_at: float, accepted: bool) -> None:
        times = [*self.stuck, made_at]
        self.stuck = [] if accepted else [min(times), max(times)]
