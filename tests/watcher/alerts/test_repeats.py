"""Repeats, reminders, recovery and digests."""

import pytest

from monitor.common.clock import DAY, HOUR, MINUTE
from tests.support.site import named_numbers


def test_repeats_join_a_reminder_an_hour_after_the_last_mail(site):
    site.start()
    site.odi.session("LOAD", "E")
    [first] = site.run()
    repeats = set()
    for _ in range(5):
        repeats.add(site.odi.session("LOAD", "E"))
        assert site.run(10 * MINUTE) == []
    [reminder] = site.run(10 * MINUTE)
    assert named_numbers(reminder) == repeats
    assert reminder.message["References"] == first.message["Message-ID"]
    assert site.run(DAY, step=6 * HOUR) == []


def test_a_new_cause_is_mailed_at_once_and_names_what_is_owed(site):
    site.start()
    site.odi.session("LOAD", "E", cause="ORA-01555: snapshot too old: segment 9")
    site.run()
    repeat = site.odi.session("LOAD", "E", cause="ORA-01555: snapshot too old: segment 12")
    assert site.run() == []
    new = site.odi.session("LOAD", "E")
    [mail] = site.run()
    assert "Cause: ORA-00942" in mail.text
    assert named_numbers(mail) == {repeat, new}


def test_the_recovery_is_in_the_thread_and_names_what_is_owed(site):
    site.start()
    site.odi.session("LOAD", "E")
    [first] = site.run()
    repeat, success = site.odi.session("LOAD", "E"), site.odi.session("LOAD", "M")
    [recovery] = site.run()
    assert recovery.subject == f"[prod] Recovered: LOAD({success})"
    assert recovery.message["In-Reply-To"] == first.message["Message-ID"]
    assert named_numbers(recovery) == {repeat, success}


def test_only_a_later_success_of_the_same_job_recovers(site):
    site.start()
    site.odi.session("LOAD", "E")
    site.run()
    site.odi.session("LOAD", "D", ago=MINUTE)
    site.odi.session("LOAD", "D", context_code="TEST")
    site.odi.session("OTHER", "D")
    site.odi.session("LOAD", "R")
    assert site.run(2 * HOUR) == []


def test_a_failure_that_commits_after_a_later_success_says_both(site, cli):
    site.start()
    success = site.odi.session("LOAD", "D")
    site.run()
    failure = site.odi.session("LOAD", "E", ago=MINUTE)
    [mail] = site.run()
    assert mail.subject == f"[prod] Error occurred on session : LOAD({failure})"
    assert f"has since recovered: LOAD({success})" in mail.text
    assert cli("alerts", "--json").json == []


def test_a_flapping_job_settles_at_one_mail_an_hour_and_every_failure_is_named(site):
    site.start()
    failures, mails = set(), []
    for _ in range(18):
        failures.add(site.odi.session("LOAD", "E"))
        mails += site.run(5 * MINUTE)
        site.odi.session("LOAD", "D")
        mails += site.run(5 * MINUTE)
    mails += site.run(HOUR)
    assert len(mails) == 6
    assert failures <= set().union(*map(named_numbers, mails))
    assert mails[-1].subject.endswith("LOAD(135), 4 times")
    assert "It has since recovered: LOAD(136)" in mails[-1].text
    assert ["Recovered" in mail.subject for mail in mails] == [False, True] + [False] * 4


def test_a_failure_long_after_a_recovery_is_a_new_alert(site):
    site.start()
    for status in "ED":
        site.odi.session("LOAD", status)
        site.run()
    site.run(2 * HOUR)
    site.odi.session("LOAD", "E")
    assert site.run()[0].message["In-Reply-To"] is None


def test_two_hundred_failures_of_one_job_while_off_are_one_mail(site):
    site.once()
    numbers = site.odi.sessions(["LOAD"] * 200, "E")
    [mail] = site.start()
    assert named_numbers(mail) == set(numbers)
    assert site.run(2 * HOUR) == []


def test_a_thousand_failures_found_together_are_one_digest_by_cause(site):
    site.start()
    numbers = site.odi.sessions([f"A{i}" for i in range(700)], "E", cause="ORA-12541: no listener")
    numbers += site.odi.sessions([f"B{i}" for i in range(300)], "E")
    [digest] = site.run()
    assert named_numbers(digest) == set(numbers)
    assert "Failed (700): ORA-12541" in digest.text
    assert "Failed (300): ORA-00942" in digest.text


def test_a_thousand_failures_over_a_minute_are_five_mails_and_three_digests_at_most(site):
    site.start()
    numbers, mails = [], []
    for second, count in enumerate([1] * 10 + [20] * 49 + [10]):
        numbers += site.odi.sessions([f"J{second}_{i}" for i in range(count)], "E")
        mails += site.run(1)
    mails += site.run(20 * MINUTE, step=MINUTE)
    digests = [mail for mail in mails if "alerts.csv" in mail.attachments]
    assert (len(mails) - len(digests), len(digests)) == (5, 2)
    assert sorted(n for mail in mails for n in named_numbers(mail)) == numbers


def test_a_digest_of_one_recovery_names_its_job(site):
    site.start()
    for job in range(5):
        site.odi.session(f"LOAD_{job}", "E")
        assert len(site.run()) == 1
    number = site.odi.session("LOAD_0", "D")
    [digest] = site.run()
    assert "alerts.csv" in digest.attachments
    assert digest.subject == f"[prod] Recovered: LOAD_0({number})"


def test_digests_come_ever_more_slowly_while_the_storm_lasts(site):
    site.start()
    minutes = []
    for minute in range(47):
        site.odi.sessions([f"J{minute}_{i}" for i in range(6)], "E")
        minutes += [minute] * len(site.run(MINUTE))
    assert minutes == [0, 1, 3, 7, 15, 30, 45]
    site.run(HOUR, step=15 * MINUTE)
    number = site.odi.session("ALONE", "E")
    assert site.run()[0].subject.endswith(f"ALONE({number})")


def test_after_waits_for_so_many_in_a_row(site, cli):
    site.rules({"kind": "error", "after": 3})
    site.start()
    for status in "EEDEE":
        number = site.odi.session("LOAD", status)
        assert site.run() == []
    assert "2 in a row, and the rule waits for 3" in cli("why", number).out
    site.start()
    site.odi.session("LOAD", "E")
    assert "3 times" in site.run()[0].text


def test_remind_every_mails_again_until_acknowledged(site, cli):
    site.rules({"kind": "error", "remind_every": "4h"})
    site.start()
    number = site.odi.session("LOAD", "E")
    site.run()
    [reminder] = site.run(5 * HOUR, step=HOUR)
    assert reminder.subject == f"[prod] Still open: Error occurred on session : LOAD({number})"
    assert cli("ack", 1).status == 0
    assert site.run(12 * HOUR, step=HOUR) == []


def test_an_acknowledged_alert_holds_repeats_but_not_news(site, cli):
    site.start()
    site.odi.session("LOAD", "E")
    site.run()
    cli("ack", 1)
    repeat = site.odi.session("LOAD", "E")
    assert site.run(3 * HOUR, step=HOUR) == []
    assert cli("alerts", "--json").json[0]["state"] == "acknowledged"
    new = site.odi.session("LOAD", "E", cause="ORA-01555: snapshot too old")
    assert named_numbers(site.run()[0]) == {repeat, new}
    assert cli("alerts", "--json").json[0]["state"] == "open"


def test_acknowledging_no_alert_is_bad_usage(site, cli):
    outcome = cli("ack", 99)
    assert (outcome.status, "no alert 99" in outcome.err) == (2, True)


def test_after_keeps_its_count_when_a_recovery_grows_old(site):
    site.rules({"kind": "error", "after": 2})
    site.start()
    for status, pause in [("E", 1), ("E", 1), ("D", 1), ("E", 40 * MINUTE), ("E", 40 * MINUTE)]:
        site.run(pause)
        number = site.odi.session("LOAD", status)
    assert [named_numbers(mail) for mail in site.run()] == [{number}]


def test_a_message_that_always_differs_stops_being_news(site):
    site.start()
    mails = []
    for word in "abcdefghijklmnopqrst":
        site.odi.session("LOAD", "E", cause=f"ORA-20001: bad customer {word}")
        mails += site.run(2 * MINUTE)
    assert len(mails) == 10


def test_a_held_recovery_is_dropped_when_the_job_fails_in_another_alert(site):
    site.start()
    for status in "EDED":
        site.odi.session("A", status)
        site.run(70)
    plan = site.odi.plan("NIGHTLY")
    for step, (name, cause) in enumerate([("B", "ORA-01555: too old"), ("A", None)]):
        site.odi.plan_step(plan, step, name, "E", site.odi.session(name, "E", cause=cause))
        assert len(site.run(70)) == 1
    assert site.run(2 * HOUR) == []


@pytest.mark.parametrize(
    ("success", "failure", "is_mended"),
    [
        ({"ago": HOUR, "sess_end": None}, {"ago": MINUTE}, False),
        ({"ago": MINUTE}, {"ago": HOUR, "sess_end": None}, True),
        ({"ago": -5 * MINUTE, "number": 900}, {"ago": -9 * MINUTE}, False),
    ],
)
def test_missing_and_future_ends_keep_their_order(site, success, failure, is_mended):
    site.once()
    site.odi.session("LOAD", "D", **success)
    site.odi.session("LOAD", "E", **failure)
    assert ("has since recovered" in site.once()[0].text) == is_mended


def test_a_restart_known_only_by_its_count_is_not_mended_by_an_old_success(site):
    number = site.odi.session("LOAD", "E", ago=60 * DAY)
    site.odi.session("LOAD", "D", ago=30 * DAY)
    site.once()
    site.odi.update("SNP_SESSION", {"sess_no": number}, nb_run=2)
    assert "recovered" not in site.once()[0].text


def test_a_digest_of_one_failure_has_that_failures_subject(site):
    site.start()
    for job in range(6):
        number = site.odi.session(f"J{job}", "E")
        [mail] = site.run()
    assert "alerts.csv" in mail.attachments
    assert mail.subject == f"[prod] Error occurred on session : J5({number})"


def test_a_job_that_flaps_on_after_an_hourly_mail_has_ended_well_gets_one_mail_an_hour(site):
    site.start()
    mails = []
    for status in "ED" * 8:
        site.odi.session("POLL", status)
        mails += site.run(0) + site.run(12 * MINUTE - 1)
        site.clock.now += 1
    assert len(mails) == 5
