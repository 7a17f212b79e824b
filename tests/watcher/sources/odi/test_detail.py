"""What the other tables add to a mail."""

from contextlib import closing

import pytest

from tests.support.odi import chain
from tests.support.site import Site, named_numbers


@pytest.fixture(params=["12c", "11g"])
def site(request, tmp_path, smtp):
    with closing(Site(tmp_path, smtp, layout=request.param)) as made:
        yield made


def test_the_mail_says_what_failed_where_why_and_when(site):
    site.clock.set("2027-07-01 02:00:00+02:00")
    site.odi.session("LOAD_SALES", "D", ago=86400)
    site.once()
    plan = site.odi.plan("NIGHTLY")
    number = site.odi.session("LOAD_SALES", "E", took=75, nb_ins=1200)
    site.odi.step(number, 0, "Truncate", "D")
    site.odi.step(number, 1, "Map sales", "E", task="Merge rows")
    site.odi.plan_step(plan, 1, "LOAD_SALES", "E", number)
    [mail] = site.once()
    assert mail.subject == f"[prod] Error occurred on session : LOAD_SALES({number})"
    assert mail.text.splitlines()[:2] == [
        "LOAD_SALES failed in prod (context PROD).",
        "Cause: ORA-00942: table or view does not exist",
    ]
    for detail in (
        f"NIGHTLY, instance {plan}, run 1",
        *("Map sales", "Merge rows", "1 min 15 s", "1,200 inserted"),
        *("2027-07-01 02:00:00 CEST", "2027-06-30 02:00:00 CEST"),
    ):
        assert detail in mail.text
        assert detail in mail.html
    assert "T4CTTIoer11" not in mail.text
    assert mail.attachments[f"session-{number}.txt"].split() == chain("LOAD_SALES", number).split()


def test_a_session_without_text_borrows_its_steps(site):
    site.once()
    number = site.odi.session("LOAD", "E", error_message=None)
    site.odi.step(number, 0, "Map", "E", error_message="ORA-01555: snapshot too old")
    assert "Cause: ORA-01555" in site.once()[0].text


def test_a_failure_with_no_text_at_all_is_still_mailed(site):
    site.once()
    number = site.odi.session("LOAD", "E", error_message=None)
    assert [named_numbers(mail) for mail in site.once()] == [{number}]


def test_a_plan_step_that_fails_without_a_session_gives_the_runs_cause(site):
    site.once()
    plan = site.odi.plan("NIGHTLY")
    site.odi.plan_step(plan, 1, "Load it", "E", error_message="ODI-1520: No scenario LOAD_X")
    site.odi.end_plan(plan, "E")
    [mail] = site.once()
    assert mail.subject == f"[prod] Error occurred on load plan : NIGHTLY({plan})"
    assert "Cause: ODI-1520: No scenario LOAD_X" in mail.text
    assert "Load it" in mail.text


def test_the_step_log_stands_in_for_a_deleted_failure_while_the_plan_runs(site):
    site.start()
    plan = site.odi.plan("NIGHTLY")
    site.run()
    site.odi.plan_step(plan, 1, "LOAD", "E", 900, error_message=chain("LOAD", 900))
    [mail] = site.run(5)
    assert mail.subject == "[prod] Error occurred on session : LOAD(900)"
    assert "Cause: ORA-00942" in mail.text
    site.odi.end_plan(plan, "D")
    assert site.run(7200, step=600) == []


def test_a_failure_that_is_seen_and_then_deleted_is_reported_once(site):
    site.start()
    plan = site.odi.plan("NIGHTLY")
    number = site.odi.session("LOAD", "E")
    site.odi.plan_step(plan, 1, "LOAD", "E", number)
    assert len(site.run()) == 1
    site.odi.delete(sess_no=number)
    assert site.run(7200, step=600) == []


def test_a_deleted_success_meets_its_deadline(site):
    site.clock.set("2027-03-01 05:00:00+01:00")
    site.rules({"kind": "deadline", "match": {"name": "LOAD"}, "by": "0 6 * * *"})
    site.start()
    plan = site.odi.plan("NIGHTLY")
    site.odi.plan_step(plan, 1, "LOAD", "D", 900)
    site.odi.end_plan(plan, "D")
    assert site.run(7200, step=1800) == []


def test_a_match_on_the_plan_reaches_the_children_of_its_sessions(site):
    site.rules({"kind": "no_rows", "match": {"plan": "night*"}})
    site.start()
    plan = site.odi.plan("NIGHTLY")
    parent = site.odi.session("PACKAGE", "R")
    site.odi.plan_step(plan, 1, "PACKAGE", "R", parent)
    child = site.odi.session("INSIDE", "D", rows=0, parent_sess_no=parent)
    site.odi.session("OUTSIDE", "D", rows=0)
    assert [named_numbers(mail) for mail in site.run()] == [{child}]


@pytest.mark.parametrize("days", [30, 200])
def test_the_old_steps_of_a_run_left_running_stay_silent(site, days):
    then = site.odi.date(days * 86400)
    plan = site.odi.plan("NIGHTLY", ago=days * 86400)
    site.odi.plan_step(plan, 1, "LOAD", "E", 7, start_date=then, end_date=then)
    assert site.start() == site.run(3 * 3600, step=1900) == []
