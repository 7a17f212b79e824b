"""Delivers through one outlet: at least once, per recipient, over one connection."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from math import inf

from sqlalchemy import Connection

from monitor.common.clock import DAY, HOUR, MINUTE, Clock
from monitor.common.mail.refusals import Refusal, ServerUnavailable
from monitor.watcher.alerts.records import PendingNotification
from monitor.watcher.notify.channels.base import Send
from monitor.watcher.notify.channels.registry import Outlet
from monitor.watcher.notify.composer import Composer
from monitor.watcher.notify.due import Ready, triage
from monitor.watcher.notify.rendering import RenderedMessage, Templates
from monitor.watcher.notify.trouble import SelfAlerting
from monitor.watcher.settings.watching import WatchSettings
from monitor.watcher.state import outbox
from monitor.watcher.state.health import Health
from monitor.watcher.state.notifications import Notifications
from monitor.watcher.state.outbox import Delivery, OutboxMessage
from monitor.watcher.state.store import Store

log = logging.getLogger(__name__)

_LONGEST_OUTAGE_PAUSE = 30
_LONGEST_RETRY_PAUSE = 5 * MINUTE
_LOGIN_PAUSE = 15 * MINUTE  # Directories lock an account after a few wrong passwords.
_OUTAGE_IS_TROUBLE_AFTER = 10 * MINUTE
_LONG_DEFERRED = 15 * MINUTE
_REFUSED_FOR = 3 * DAY
_HANG_UPS_BEFORE_MINIMAL = 3


@dataclass
class Office:
    """What all couriers share."""

    settings: WatchSettings
    store: Store
    clock: Clock
    health: Health
    trouble: SelfAlerting
    templates: Templates
    is_released: Callable[[PendingNotification], bool]
    wake: Callable[[], None]
    stopping: Callable[[], bool]


class Dispatcher:
    def __init__(self, outlet: Outlet, office: Office) -> None:
        self.outlet = outlet
        self.composers = {
            name: Composer(name, office.settings, outlet.channel, office.templates)
            for name in outlet.receivers
        }
        self._office = office
        self._failures = 0
        self._failed_at = self._pause = 0.0
        self._unrecorded: tuple[OutboxMessage, list[Delivery], bool] | None = None

    def deliver(self, *, hurry: bool = False) -> float:
        """Send all that is due, and say when more will be. `hurry` skips the digest's turn."""
        office, now = self._office, self._office.clock()
        self._record()
        if not hurry and 0 <= now - self._failed_at < self._pause:
            self._fall_back(unreachable=True)
            return self._failed_at + self._pause
        with office.store.reading() as connection:
            retries = outbox.next_tries(connection, self.composers)
        due = [mail_id for mail_id, at in retries.items() if at <= now]
        ready = {name: found for name in self.composers if (found := self._triage(name, hurry))}
        if due or ready:
            try:
                with self.outlet.channel.connect() as send:
                    self._send_all(send, due, ready, hurry)
            except ServerUnavailable as error:
                self._unreachable(error)
                return self._failed_at + self._pause
            office.trouble.clear(
                f"outlet:{self.outlet.name}", f"Delivery by {self.outlet.name} works"
            )
        if due or ready or not retries:
            self._failures, self._pause = 0, 0
            office.health.outlet_errors.pop(self.outlet.name, None)
        self._fall_back(unreachable=False)
        return self._next_turn()

    def _triage(self, receiver: str, hurry: bool) -> Ready | None:
        office, now = self._office, self._office.clock()
        with office.store.reading() as connection:
            if self._composing_at(connection, receiver, hurry) > now:
                return None
        with office.store.writing() as connection:
            ready = triage(connection, receiver, office.settings, now, office.is_released)
        return ready if ready.alerts else None

    def _next_turn(self) -> float:
        with self._office.store.reading() as connection:
            turns = list(outbox.next_tries(connection, self.composers).values())
            turns += [self._composing_at(connection, name, hurry=False) for name in self.composers]
        return min(turns, default=inf)

    def _composing_at(self, connection: Connection, receiver: str, hurry: bool) -> float:
        notices = Notifications(connection, receiver)
        if (due_at := notices.next_due()) is None:
            return inf
        rate_limit = notices.rate_limit()
        # A server that has long deferred all mail is as good as away: the rest waits to go as one.
        since = outbox.deferred_since(connection, receiver) if rate_limit.stuck else None
        if since is not None and self._office.clock() - since > _LONG_DEFERRED:
            return inf
        return due_at if hurry else max(due_at, rate_limit.free_at)

    def _send_all(
        self, send: Send, due: list[int], ready: Mapping[str, Ready], hurry: bool
    ) -> None:
        office = self._office
        for mail_id in due:
            self._send(send, mail_id)
        # Composing only now, with the server answering, lets a backlog arrive as one summary.
        for name, its in ready.items():
            # A recovery should not overtake the alert that it ends.
            if threads := {thread.message_id for thread in its.threads.values()}:
                with office.store.writing() as connection:
                    deferred = outbox.hasten(connection, threads, but=due)
                for mail_id in deferred:
                    self._send(send, mail_id)
            with office.store.writing() as connection:
                made = self.composers[name].compose(connection, its, office.clock(), hurry)
            for mail_id, rendered in made:
                self._note_template(rendered)
                self._send(send, mail_id)

    def _send(self, send: Send, mail_id: int) -> None:
        if self._office.stopping():
            return
        now = self._office.clock()
        # The claim checks the lease, and proves that the outcome can be written down.
        with self._office.store.writing() as connection:
            mail, pending = outbox.load(connection, mail_id)
            wanted = self.outlet.channel.recipients(self.outlet.receivers[mail.receiver])
            for delivery in [d for d in pending if d.recipient not in wanted]:
                delivery.state, delivery.settled_at = "expired", now
                delivery.error = "it was removed from its receiver"
                outbox.save_deliveries(connection, [delivery])
                pending.remove(delivery)
            claimed = [delivery for delivery in pending if delivery.next_at <= now]
            for delivery in claimed:
                delivery.tries += 1
                delivery.next_at = now + min(2 ** min(delivery.tries, 10), _LONGEST_RETRY_PAUSE)
            outbox.save_deliveries(connection, claimed)
        if not claimed:
            return
        self._unrecorded = mail, claimed, len(claimed) < len(pending)
        try:
            self._offer(send, mail, claimed)
        finally:
            self._record()

    def _offer(self, send: Send, mail: OutboxMessage, claimed: list[Delivery]) -> None:
        hung_up = all(
            d.tries > _HANG_UPS_BEFORE_MINIMAL and (d.error or "").startswith("In the body")
            for d in claimed
        )
        is_long_deferred = self._office.clock() - mail.made_at > _LONG_DEFERRED
        for content in (mail.minimal,) if hung_up else (mail.content, mail.minimal):
            try:
                refused = send(content, [delivery.recipient for delivery in claimed])
            except ServerUnavailable as error:
                for delivery in claimed:
                    delivery.error = f"In the body: {error}" if error.in_body else str(error)
                    if not error.of_this_mail:
                        # It stays first in line, and the outlet's own pause paces it.
                        delivery.next_at = 0
                raise
            for delivery in claimed:
                _settle(delivery, refused.get(delivery.recipient), self._office.clock())
            bodies = {
                name
                for name, r in refused.items()
                if r.of == "body" and (is_long_deferred or not r.temporary)
            }
            if not (claimed := [delivery for delivery in claimed if delivery.recipient in bodies]):
                return

    def _record(self) -> None:
        """Write the last outcome down. Until that succeeds, nothing more is sent."""
        if self._unrecorded is None:
            return
        mail, deliveries, others_wait = self._unrecorded
        states = {delivery.state for delivery in deliveries}
        with self._office.store.writing() as connection:
            outbox.save_deliveries(connection, deliveries)
            if "sent" in states and "pending" not in states and not others_wait:
                outbox.drop_content(connection, mail.id)
            notices = Notifications(connection, mail.receiver)
            rate_limit = notices.rate_limit()
            is_unstuck = "sent" in states and bool(rate_limit.stuck)
            if "sent" in states or outbox.is_unreceived(connection, mail.id):
                rate_limit.note_outcome(mail.made_at, accepted="sent" in states)
                notices.save_rate_limit(rate_limit)
        self._unrecorded = None
        if is_unstuck:
            self._office.wake()
        for delivery in deliveries:
            self._tell_outcome(mail, delivery)

    def _tell_outcome(self, mail: OutboxMessage, delivery: Delivery) -> None:
        office, who = self._office, delivery.recipient
        outcome = "deferred" if delivery.state == "pending" else delivery.state
        office.health.deliveries[mail.receiver, outcome] += 1
        if delivery.state == "sent":
            log.info("Sent '%s' to %s", mail.subject, who)
            office.trouble.clear(f"recipient:{who}")
            return
        log.warning("Could not send '%s' to %s: %s", mail.subject, who, delivery.error)
        is_overdue = office.clock() - mail.made_at > HOUR and not self._pause
        if not mail.is_trouble and (delivery.refused_since or is_overdue):
            text = f"Receiver {mail.receiver} is missing alerts. The answer was: {delivery.error}"
            office.trouble.report(f"recipient:{who}", f"Cannot deliver to {who}", text)

    def _note_template(self, rendered: RenderedMessage) -> None:
        key = f"template:{rendered.report.template}"
        if not rendered.report.lead.noun and rendered.report.template != "summary":
            return  # Trouble breeds no trouble, and proves nothing about a template.
        if rendered.template_error:
            text = f"{rendered.template_error}. Plain mails are sent until it is mended."
            self._office.trouble.report(key, "A mail template is broken", text)
        else:
            self._office.trouble.clear(key)

    def _unreachable(self, error: ServerUnavailable) -> None:
        errors = self._office.health.outlet_errors
        if errors.get(self.outlet.name) != str(error):
            log.error("%s Its alerts stay queued.", error)
        errors[self.outlet.name] = str(error)
        longest = _LOGIN_PAUSE if error.of_login else _LONGEST_OUTAGE_PAUSE
        self._pause = min(2 ** min(self._failures, 10) * (30 if error.of_login else 1), longest)
        self._failed_at, self._failures = self._office.clock(), self._failures + 1
        self._fall_back(unreachable=True)
        self._tell_outage(error)

    def _tell_outage(self, error: ServerUnavailable) -> None:
        """Those who can be reached in another way hear that this one has failed for a while."""
        office, name, now = self._office, self.outlet.name, self._office.clock()
        if all(receiver in self.composers for receiver in office.settings.trouble_receivers):
            return
        with office.store.reading() as connection:
            backlog = outbox.backlog(connection, now)
        oldest = min((its.oldest for r, its in backlog.items() if r in self.composers), default=now)
        if now - oldest >= _OUTAGE_IS_TROUBLE_AFTER:
            text = f"{error} Its alerts stay queued."
            office.trouble.report(f"outlet:{name}", f"Cannot deliver by {name}", text)

    def _fall_back(self, *, unreachable: bool) -> None:
        office = self._office
        for name, receiver in self.outlet.receivers.items():
            if receiver.fallback and (unreachable or self._is_stuck(name)):
                with office.store.writing() as connection:
                    passed = Notifications(connection, name).pass_to(
                        receiver.fallback, office.clock()
                    )
                if passed:
                    office.wake()

    def _is_stuck(self, receiver: str) -> bool:
        with self._office.store.reading() as connection:
            return bool(Notifications(connection, receiver).rate_limit().stuck)


def _settle(delivery: Delivery, refusal: Refusal | None, now: float) -> None:
    delivery.error = str(refusal) if refusal else None
    if refusal is None:
        delivery.state, delivery.settled_at = "sent", now
    elif not refusal.temporary:
        delivery.refused_since = delivery.refused_since or now
        delivery.next_at = now + HOUR
        if refusal.final:
            delivery.state, delivery.settled_at = "refused", now
        elif now - delivery.refused_since >= _REFUSED_FOR:
            delivery.state, delivery.settled_at = "expired", now
