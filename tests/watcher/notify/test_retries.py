"""The retry policy, the fallback's copies and renamed receivers, without a database or a server."""

import pytest

from monitor.common.clock import DAY, HOUR, MINUTE
from monitor.common.mail.refusals import Refusal, ServerUnavailable
from monitor.watcher.alerts.records import Notification, Role
from monitor.watcher.notify import retries
from monitor.watcher.notify.fallback import copies
from monitor.watcher.notify.receiver_changes import renames
from monitor.watcher.notify.retries import Outage, RetryContext
from monitor.watcher.state.notifications import EarlierNotification
from monitor.watcher.state.outbox import Delivery, DeliveryFailure
from monitor.watcher.state.receivers import KnownReceiver

NOW = 1000 * DAY
LATER = Refusal("body", "451 4.3.0 Later", temporary=True)
SPAM = Refusal("body", "554 5.7.1 Spam", temporary=False)
FULL = Refusal("recipient", "552 5.2.2 Mailbox full", temporary=False)
UNKNOWN = Refusal("recipient", "550 5.1.1 User unknown", temporary=False)
DOWN = ServerUnavailable("down")
BUSY = ServerUnavailable("HTTP 503", of_this_mail=True)
HUNG_UP = ServerUnavailable("hung up", in_body=True)


@pytest.mark.parametrize(
    ("text", "is_final"),
    [
        ("550 5.1.1 <a@example.com>: Recipient address rejected: User unknown", True),
        ("550 5.1.10 RESOLVER.ADR.RecipientNotFound", True),
        ("550 No such user here", True),
        ("550 5.0.0 unknown recipient", True),
        ("552 5.2.2 Mailbox full", False),
        ("550 5.4.5 Daily user sending limit exceeded", False),
        ("550 5.7.68 TenantInboundAttribution; Direct Send not allowed", False),
        ("554 5.7.1 Relay access denied", False),
        ("550 5.7.1 Unknown user, log in first", False),
        ("550 5.1.1 Sender unknown", False),
        ("550 Requested action not taken: mailbox unavailable", False),
    ],
)
def test_only_no_such_mailbox_is_final(text, is_final):
    assert Refusal("recipient", text, temporary=False).final == is_final
    assert not Refusal("body", text, temporary=False).final


@pytest.mark.parametrize(
    ("answer", "tries", "context", "state", "pause"),
    [
        (None, 1, {}, "sent", None),
        (UNKNOWN, 1, {}, "refused", None),
        (LATER, 1, {}, "pending", 2),
        (LATER, 99, {}, "pending", 5 * MINUTE),
        (FULL, 2, {}, "pending", 4),
        (FULL, 99, {}, "pending", 5 * MINUTE),
        (SPAM, 99, {"others_pass": True}, "pending", HOUR),
        (FULL, 99, {"is_received": True}, "expired", None),
        (BUSY, 99, {}, "pending", 30),
        (BUSY, 99, {"others_pass": True}, "pending", 5 * MINUTE),
        (DOWN, 99, {}, "pending", -NOW),
    ],
)
def test_what_follows_an_answer_after_a_month_of_refusals(answer, tries, context, state, pause):
    before = Delivery(1, "ann", tries=tries, refused_since=NOW - 30 * DAY)
    after = retries.answered(before, answer, RetryContext(NOW, NOW - 30 * DAY, **context))
    assert (after.state, after.next_at - NOW if state == "pending" else None) == (state, pause)


@pytest.mark.parametrize(
    ("answer", "tries", "age", "others_pass", "expected"),
    [
        (SPAM, 1, 0, False, True),
        (FULL, 9, HOUR, False, False),
        (LATER, 9, 10 * MINUTE, False, False),
        (LATER, 9, 20 * MINUTE, False, True),
        (HUNG_UP, 3, 0, False, False),
        (HUNG_UP, 4, 0, False, True),
        (BUSY, 4, 0, False, False),
        (BUSY, 4, 0, True, True),
        (DOWN, 9, HOUR, True, False),
    ],
)
def test_when_the_minimal_form_is_offered(answer, tries, age, others_pass, expected):
    context = RetryContext(NOW, NOW - age, others_pass=others_pass)
    assert retries.wants_minimal(Delivery(1, "ann", tries=tries), answer, context) == expected


@pytest.mark.parametrize(
    ("error", "pauses"),
    [
        (DOWN, [1, 2, 4, 8, 16, 30, 30]),
        (ServerUnavailable("535", of_login=True), [30, 60, 120, 240, 480, 900, 900]),
    ],
)
def test_an_outages_pauses(error, pauses):
    outage = Outage()
    assert [(outage := outage.after(error, NOW)).pause for _ in pauses] == pauses
    assert (outage.pauses(NOW), outage.pauses(NOW - DAY)) == (True, False)


@pytest.mark.parametrize(
    ("messages", "span", "wait"),
    [(2, DAY, None), (3, DAY, MINUTE), (5, DAY, 64 * MINUTE), (5, 1, 3), (999, 9 * DAY, DAY)],
)
def test_the_wait_behind_stuck_messages(messages, span, wait):
    failure = DeliveryFailure(NOW - span, messages, NOW)
    assert retries.next_message_at(failure, NOW) == (NOW + wait if wait else 0)


def earlier(receiver, role, finding, *, is_resolved=False, is_composed=True):
    notification = Notification(1, finding, receiver, role, id=finding)
    return EarlierNotification(notification, is_resolved, is_composed)


OURS, COPY = earlier("admins", Role.NEWS, 1), earlier("chat", Role.NEWS, 1)


@pytest.mark.parametrize(
    ("role", "history", "is_stuck", "is_copied"),
    [
        (Role.NEWS, [], True, True),
        (Role.NEWS, [earlier("chat", Role.NEWS, 9)], True, False),
        (Role.NEWS, [OURS, COPY], False, False),
        (Role.RECOVERY, [OURS], True, False),
        (Role.RECOVERY, [OURS, COPY], False, True),
        (Role.RECOVERY, [OURS, COPY, earlier("chat", Role.RECOVERY, 2)], False, False),
        (Role.RECOVERY, [OURS, COPY, earlier("chat", Role.NEWS, 2)], False, False),
        (Role.REPEAT, [OURS, COPY, earlier("chat", Role.RECOVERY, 2)], False, False),
        (
            Role.REPEAT,
            [OURS, COPY, earlier("chat", Role.RECOVERY, 2, is_composed=False)],
            False,
            True,
        ),
    ],
)
def test_what_a_fallback_is_told(role, history, is_stuck, is_copied):
    made = copies([Notification(1, 9, "admins", role, id=9)], history, "chat", is_stuck)
    assert [(n.receiver, n.role) for n in made] == [("chat", role)] * is_copied


def mail(addresses, rules=""):
    return KnownReceiver("mail", addresses.split(), rules.split())


def webhook(rules=""):
    return KnownReceiver("webhook", [], rules.split())


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ({"a": mail("ann", "r")}, {"b": mail("ann", "s")}, {"a": "b"}),
        ({"a": mail("ann", "r")}, {"b": mail("bob", "r")}, {"a": "b"}),
        ({"a": mail("ann", "r")}, {"b": mail("bob", "s")}, {}),
        ({"a": mail("ann"), "b": mail("ann")}, {"b": mail("ann")}, {}),
        (
            {"a": mail("ann", "r"), "b": mail("bob", "r")},
            {"c": mail("bob", "r"), "d": mail("ann eve", "r")},
            {"a": "d", "b": "c"},
        ),
        (
            {"a": webhook("r"), "b": webhook()},
            {"c": webhook(), "d": webhook("r")},
            {"a": "d", "b": "c"},
        ),
    ],
)
def test_which_receivers_were_renamed(before, after, expected):
    assert renames(before, after) == expected
