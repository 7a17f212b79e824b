"""Delivers through one outlet: at least once, for each recipient, over one connection.

`due.py` decides what is to go, `composer.py` makes messages of it, and `sender.py` tries each.
`retries.py` and `fallback.py` decide what follows a failure.
"""

import logging
from collections.abc import Iterator, Mapping, Sequence
from math import inf

from sqlalchemy import Connection

from monitor.common.clock import MINUTE
from monitor.common.interval import Interval
from monitor.common.mail.refusals import ServerUnavailable
from monitor.watcher.notify import fallback, incidents
from monitor.watcher.notify.channels.base import IncidentChannel
from monitor.watcher.notify.channels.registry import Outlet
from monitor.watcher.notify.composer import Composer
from monitor.watcher.notify.retries import Outage, next_message_at
from monitor.watcher.notify.review import Review, review
from monitor.watcher.notify.sender import Sender, SendResult
from monitor.watcher.notify.services import DeliveryServices
from monitor.watcher.state import outbox
from monitor.watcher.state.notifications import Notifications, next_due

log = logging.getLogger(__name__)

_OUTAGE_IS_TROUBLE_AFTER = 10 * MINUTE
_RESOLVE_AGAIN_AFTER = MINUTE


class Dispatcher:
    """Sends all that is due for the receivers of one outlet. Only one thread may use it."""

    def __init__(self, outlet: Outlet, services: DeliveryServices) -> None:
        self.outlet = outlet
        self.composers = {
            name: Composer(name, outlet.channel, services) for name in outlet.receivers
        }
        self._services = services
        self._sender = Sender(self.composers, services)
        self._outage = Outage()
        self._resolving_pause = Interval(_RESOLVE_AGAIN_AFTER, services.clock)

    def deliver(self, *, hurry: bool = False) -> float:
        """Send all that is due, and say when more will be. `hurry` skips the digest's turn."""
        services, now = self._services, self._services.clock()
        self._sender.record()
        if self._outage.pauses(now) and not hurry:
            self._fall_back([])
            return self._outage.ends_at
        with services.store.reading() as connection:
            next_tries = outbox.next_tries(connection, self.composers)
        retries = [message_id for message_id, at in next_tries.items() if at <= now]
        reviews = self._review(hurry)
        results: list[SendResult] = []
        if retries or reviews:
            results = self._send_all(retries, reviews, hurry)
        elif not next_tries:
            self._outage = Outage()
            services.health.outlet_errors.pop(self.outlet.name, None)
        self._fall_back(results)
        self._resolve_incidents()
        return self._outage.ends_at if self._outage.pauses(services.clock()) else self._next_due()

    def _review(self, hurry: bool) -> dict[str, Review]:
        now = self._services.clock()
        with self._services.store.reading() as connection:
            due = [name for name, at in self._next_reviews(connection).items() if at <= now]
        return {name: found for name in due if (found := review(self._services, name, hurry))}

    def _next_reviews(self, connection: Connection) -> dict[str, float]:
        due, now = next_due(connection), self._services.clock()
        return {
            name: max(due[name], next_message_at(outbox.failure_of(connection, name), now))
            for name in self.composers
            if name in due
        }

    def _next_due(self) -> float:
        with self._services.store.reading() as connection:
            times = list(outbox.next_tries(connection, self.composers).values())
            times += self._next_reviews(connection).values()
        return min(times, default=inf)

    def _send_all(
        self, retries: Sequence[int], reviews: Mapping[str, Review], hurry: bool
    ) -> list[SendResult]:
        results: list[SendResult] = []
        try:
            with self.outlet.channel.connect() as send:
                for message_id in self._message_ids(retries, reviews, hurry):
                    if self._services.stopping():
                        return results
                    if result := self._sender.send(send, message_id):
                        results.append(result)
                        if result.error and not result.error.of_this_mail:
                            raise result.error
        except ServerUnavailable as error:
            # The pause grows only while nothing gets through.
            so_far = Outage() if any(result.is_accepted for result in results) else self._outage
            self._outage = so_far.after(error, self._services.clock())
            self._report_outage(error)
        else:
            self._outage = Outage()
            self._report_results(results)
        return results

    def _message_ids(
        self, retries: Sequence[int], reviews: Mapping[str, Review], hurry: bool
    ) -> Iterator[int]:
        """Composing only once the server has answered lets a backlog arrive as one digest."""
        yield from retries
        # What the retries have delivered may have released more.
        for name, its in (self._review(hurry) if retries else reviews).items():
            if self._services.stopping():
                return
            yield from self.composers[name].compose(its)

    def _report_results(self, results: Sequence[SendResult]) -> None:
        """Errors that may lie in single messages are an outage if no message does better."""
        name = self.outlet.name
        if any(result.error is None for result in results):
            self._services.health.outlet_errors.pop(name, None)
            self._services.self_alerts.clear(f"outlet:{name}", f"Delivery by {name} works")
        elif errors := [r.error for r in results if r.error and not r.context.others_pass]:
            self._report_outage(errors[-1])

    def _report_outage(self, error: ServerUnavailable) -> None:
        """Those who can be reached in another way hear of it once it has lasted."""
        services, name, now = self._services, self.outlet.name, self._services.clock()
        if services.health.outlet_errors.get(name) != str(error):
            log.error("%s Its alerts stay queued.", error)
        services.health.outlet_errors[name] = str(error)
        if all(receiver in self.composers for receiver in services.config.trouble_receivers):
            return
        with services.store.reading() as connection:
            backlog = outbox.backlog(connection, now)
        oldest = min((its.oldest for r, its in backlog.items() if r in self.composers), default=now)
        if now - oldest >= _OUTAGE_IS_TROUBLE_AFTER:
            text = f"{error} Its alerts stay queued."
            services.self_alerts.report(f"outlet:{name}", f"Cannot deliver by {name}", text)

    def _resolve_incidents(self) -> None:
        services, channel = self._services, self.outlet.channel
        if not isinstance(channel, IncidentChannel) or not self._resolving_pause.is_due:
            return
        if not all(incidents.resolve_ended(services, name, channel) for name in self.composers):
            self._resolving_pause.restart()

    def _fall_back(self, results: Sequence[SendResult]) -> None:
        services = self._services
        failed = {result.message.receiver for result in results if not result.is_accepted}
        for name, receiver in self.outlet.receivers.items():
            if not receiver.fallback:
                continue
            with services.store.reading() as connection:
                failure = outbox.failure_of(connection, name)
            now = services.clock()
            is_down = self._outage.failures > 0 or next_message_at(failure, now) > now
            if is_down or name in failed:
                with services.store.writing() as connection:
                    notifications = Notifications(connection, name)
                    has_news = fallback.pass_on_stuck(
                        notifications, receiver.fallback, now, is_down
                    )
                if has_news:
                    services.wake()
