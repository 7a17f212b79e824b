"""Several summaries, and the weekly figures."""

import pytest

from monitor.common.clock import DAY, HOUR, MINUTE
from tests.support.plans import OdiPlan, parallel, tree_of

MORNING = {"at": "0 7 * * *", "notify": "admins"}
WEEKLY = {"name": "week", "at": "0 7 * * mon", "notify": "admins"}


def team(name):
    return {"name": name, "at": "0 8 * * *", "notify": name, "match": {"name": f"{name}_*"}}


def summaries(mails):
    return {m.recipients[0].partition("@")[0]: m for m in mails if "] Summary" in m.subject}


@pytest.fixture
def night(site):
    """Monday at 02:00, with a receiver `hr` that may see no error text."""
    site.clock.set("2027-03-01T02:00:00+01:00")
    receivers = {name: {"to": f"{name}@example.com"} for name in ("admins", "fin", "hr")}
    receivers["hr"]["error_text"] = "none"
    site.configure(receivers=receivers)
    return site


@pytest.fixture
def act(cli, night, monkeypatch):
    def run(*arguments):
        with monkeypatch.context() as patch:
            patch.setattr("time.time", night.clock)
            assert cli(*arguments).status == 0

    return run


def test_each_has_its_own_time_jobs_and_receivers(night):
    night.configure(summary=[MORNING, team("fin"), team("hr")])
    night.start()
    plan = OdiPlan(night.odi, "NIGHTLY", tree_of(parallel("Load", "FIN_LOAD", "HR_LOAD")))
    plan.end("Load / FIN_LOAD", "E")
    plan.end("Load / HR_LOAD", "E")
    night.run(HOUR)
    night.odi.session("HR_LOAD", "D")
    night.odi.session("HR_OTHER", "R")
    [everything] = summaries(night.run(4 * HOUR)).values()
    assert everything.subject == "[loadwatch] Summary: 2 failed, 1 open"
    teams = summaries(night.run(HOUR))
    assert teams.keys() == {"fin", "hr"}
    assert teams["fin"].subject == "[loadwatch] Summary (fin): 1 failed, 1 open"
    assert "- open: FIN_LOAD failed" in teams["fin"].text
    assert teams["hr"].subject == "[loadwatch] Summary (hr): 1 failed, 0 open"
    assert "1 succeeded, 1 failed, 1 unfinished, 10 rows" in teams["hr"].text
    assert "- recovered: HR_LOAD failed" in teams["hr"].text
    assert "FIN_LOAD" not in teams["hr"].everything
    assert "Time to recover" not in everything.text
    assert night.start() + night.run(HOUR) == []


def test_the_single_summary_carries_on_when_it_becomes_one_of_a_list(night):
    night.configure(summary=MORNING)
    night.start()
    night.run(5 * HOUR)
    night.configure(summary=[team("fin"), MORNING])
    night.clock.now += 2 * DAY
    [mail] = night.start() + night.run(MINUTE)
    assert mail.text.startswith("Since 2027-03-01 07:00")


def test_it_shows_who_took_an_alert_on_and_calls_only_a_success_a_recovery(night, act):
    night.configure(summary={**WEEKLY, "notify": ["admins", "hr"]})
    night.start()
    for name in ("TAKEN", "CLOSED", "MENDED"):
        night.odi.session(name, "E")
        night.run(MINUTE)
    act("ack", 1, "--by", "Ann", "--comment", "<b>ORA-00942</b> again")
    act("close", 2, "--by", "Bob", "--reason", "ORA-00942 is expected")
    night.run(29 * MINUTE)
    night.odi.sessions(["CLOSED", "MENDED"], "D")
    mails = summaries(night.run(5 * HOUR))
    text = mails["admins"].text
    assert "- acknowledged: TAKEN failed" in text
    assert "Acknowledged by Ann, 2027-03-01 02:03:00 CET: <b>ORA-00942</b> again" in text
    assert "- closed by Bob: CLOSED failed" in text
    assert "Reason for closing: ORA-00942 is expected" in text
    assert "- recovered: MENDED failed" in text
    assert "usually 30 min, at most 30 min, in 1 outage; 2 more without a recovery" in text
    assert "&lt;b&gt;ORA-00942" in mails["admins"].html
    assert "Acknowledged by Ann" in mails["hr"].text
    assert "ORA-" not in mails["hr"].everything


def test_a_step_that_was_marked_complete_has_not_recovered(night, postgres):
    night.configure(summary=WEEKLY | {"match": {"plan": "NIGHTLY"}}, state=postgres.new_database())
    night.start()
    plan = OdiPlan(night.odi, "NIGHTLY", tree_of("LOAD"))
    plan.end("LOAD", "E")
    plan.finish("E")
    night.run(HOUR)
    plan.restart()
    plan.pass_over("LOAD")
    plan.finish()
    text = summaries(night.run(4 * HOUR))["admins"].text
    assert "- closed, as its plan or parent has ended well without running it again: LOAD" in text
    assert "Time to recover: not known; 1 outage without a recovery" in text


def test_a_week_is_compared_with_the_week_before(night):
    by_six = {"kind": "deadline", "match": {"name": "DWH"}, "by": "0 6 * * *"}
    night.rules({"kind": "error"}, by_six | {"ready": {"to": "fin"}, "warn": False})
    night.configure(summary=WEEKLY)
    night.start()
    for day in range(1, 16):
        is_second_week = day > 8
        night.clock.set(f"2027-03-{day:02}T04:{30 if is_second_week else 10}:00+01:00")
        if day != 11:
            night.odi.session("DWH", "D", took=(50 if is_second_week else 30) * MINUTE)
        night.odi.session("STEADY", "D", took=HOUR + day)
        night.odi.session("SHAKY", "E" if day in (10, 12) else "D")
        night.odi.end_plan(night.odi.plan("EXPORT"), "D")
        night.run(1)
        night.clock.set(f"2027-03-{day:02}T07:00:00+01:00")
        mails = night.run(0)
    mail = summaries(mails)["admins"]
    assert mail.subject == "[loadwatch] Summary (week): 2 failed, 0 open"
    assert (
        "Deadlines: 6 of 7 met\n\n"
        "Finishing times:\n"
        "- DWH: usually 04:30, 20 min later, 1 missed\n"
        "  Tue 04:30, Wed 04:30, Thu missed, Fri 04:30, Sat 04:30, Sun 04:30, Mon 04:30\n"
        "- EXPORT: usually 04:30, 20 min later\n"
    ) in mail.text
    assert (
        "Time to recover: usually 1 d, at most 1 d, in 2 outages\n\n"
        "Failed most:\n- SHAKY: 2 of 7 runs\n\n"
        "Became slower:\n- DWH: from 30 min to 50 min on average\n\n"
    ) in mail.text
    assert "was ready" not in mail.text
    assert "Deadlines: 6 of 7 met" in mail.html


@pytest.mark.parametrize(
    ("summary", "expected"),
    [
        ([MORNING, MORNING], "two summaries have no name"),
        ([WEEKLY, WEEKLY], "two summaries are named 'week'"),
        ({**MORNING, "match": {"repository": "prd"}}, "no repository fits 'prd'"),
        ({**MORNING, "notify": "admin"}, "loadwatch.yaml:"),
    ],
)
def test_a_wrong_summary_is_refused(night, cli, summary, expected):
    night.configure(summary=summary)
    result = cli("check")
    assert result.status == 2
    assert expected in result.err
