"""What one team does to an alert changes nothing for another, and is handed over."""

import pytest

from monitor.common.clock import DAY, HOUR, MINUTE
from tests.support.plans import OdiPlan, parallel, tree_of
from tests.support.site import named_numbers

TOO_OLD = "ORA-01555: snapshot too old"
TREE = tree_of(parallel("Load", "FIN_LOAD", "HR_LOAD"))
MENDING = {"name": "mending", "starts": "0 2 * * *", "lasts": "2h"}


def team_rule(team, **keys):
    return {"kind": "error", "name": team, "match": {"name": f"{team}_*"}, "notify": team, **keys}


def told(mails):
    return sorted(mail.recipients[0].partition("@")[0] for mail in mails)


@pytest.fixture
def teams(site):
    """A running plan, with a job of each of two teams."""
    names = "fin", "hr", "boss", "admins"
    site.configure(receivers={name: {"to": f"{name}@example.com"} for name in names})
    site.rules(
        team_rule("fin", remind_every="1h"),
        team_rule("hr", remind_every="1h"),
        {"kind": "error", "name": "plans", "match": {"name": "NIGHTLY"}, "notify": "boss"},
    )
    site.start()
    site.run(MINUTE)
    site.plan = OdiPlan(site.odi, "NIGHTLY", TREE)
    return site


@pytest.mark.parametrize("cause", [None, TOO_OLD])
@pytest.mark.parametrize("action", [("ack", 1), ("silence", "--alert", 1, "--for", "12h")])
def test_one_teams_action_neither_mutes_nor_is_ended_by_anothers_failure(teams, cli, action, cause):
    teams.plan.end("Load / FIN_LOAD", "E")
    assert told(teams.run(MINUTE)) == ["fin"]
    assert cli(*action).status == 0
    teams.plan.end("Load / HR_LOAD", "E", cause=cause)
    assert told(teams.run(MINUTE)) == ["hr"]
    assert told(teams.run(2 * HOUR, step=HOUR)) == ["hr", "hr"]
    assert [alert["state"] for alert in cli("alerts", "--json").json] == ["open"]
    teams.odi.session("HR_LOAD", "D")
    assert told(teams.run(2 * HOUR, step=HOUR)) == ["hr"]
    [alert] = cli("alerts", "--json").json
    assert alert["state"] == ("acknowledged" if "ack" in action else "open")


@pytest.mark.parametrize(
    ("silence", "failing", "expected"),
    [
        (["NIGHTLY"], ["FIN", "HR"], []),
        (["FIN_LOAD"], ["FIN"], []),
        (["FIN_LOAD"], ["FIN", "HR"], ["boss", "hr"]),
        (["--rule", "hr"], ["FIN", "HR"], ["boss", "fin"]),
        (["--severity", "critical"], ["FIN"], []),
        (["--severity", "warning"], ["FIN"], ["boss", "fin"]),
    ],
)
def test_a_silence_covers_what_the_person_meant(teams, cli, silence, failing, expected):
    assert cli("silence", *silence, "--for", "30m").status == 0
    for team in failing:
        teams.plan.end(f"Load / {team}_LOAD", "E")
    teams.plan.finish("E")
    during = told(teams.run(MINUTE))
    assert during == expected
    assert sorted(during + told(teams.run(40 * MINUTE))) == sorted(
        ["boss", *map(str.lower, failing)]
    )


def test_a_silenced_job_that_no_rule_matches_still_covers_its_plan(teams, cli):
    teams.rules({"kind": "error", "match": {"name": "NIGHTLY"}})
    teams.start()
    cli("silence", "FIN_LOAD")
    teams.plan.end("Load / FIN_LOAD", "E")
    teams.plan.finish("E")
    assert teams.run(MINUTE) == []


@pytest.mark.parametrize("chosen", [{"rule": "no_*"}, {"severity": ["info", "warning"]}])
def test_a_maintenance_window_selects_by_rule_and_severity(site, chosen):
    site.configure(maintenance=[{"name": "all", "starts": "0 * * * *", "lasts": "1h", **chosen}])
    site.rules({"kind": "error"}, {"kind": "no_rows"})
    site.start()
    site.odi.session("EMPTY", "D", rows=0)
    failed = site.odi.session("BROKEN", "E")
    assert [named_numbers(mail) for mail in site.run()] == [{failed}]


def test_an_unknown_severity_is_refused(site, cli):
    outcome = cli("silence", "--severity", "warn")
    assert (outcome.status, "'warning'" in outcome.err) == (2, True)


@pytest.fixture
def failed(site):
    site.rules({"kind": "error", "remind_every": "1h"})
    site.start()
    site.number = site.odi.session("LOAD", "E")
    site.run()
    return site


def test_acknowledgements_are_all_kept_and_shown_also_after_the_alert_closes(failed, cli):
    cli("ack", 1, "--by", "Ann", "--comment", "DBA called,\nsqlplus odi/tiger99@DWH")
    second = cli("ack", 1, "--by", "Bob")
    assert "acknowledged by Ann" in second.out and "acknowledged by Bob" in second.out
    failed.odi.session("LOAD", "D")
    [recovery] = failed.run(MINUTE)
    assert "DBA called" in recovery.text and "tiger99" not in recovery.everything
    [alert] = cli("alerts", "--since", "1d", "--json").json
    assert (alert["state"], alert["by"], alert["comment"][:10]) == ("closed", "Ann", "DBA called")
    assert [its["by"] for its in alert["acknowledgements"]] == ["Ann", "Bob"]
    failed.odi.session("LOAD", "E")
    failed.run(MINUTE)
    assert [(a["state"], a["by"]) for a in cli("alerts", "--json").json] == [("open", None)]


def test_taking_an_acknowledgement_back_lets_reminders_go_on(failed, cli):
    for name in ("Ann", "Bob"):
        cli("ack", 1, "--by", name)
    assert cli("ack", 1, "--undo", "--by", "Ann", "--json").json["by"] == "Bob"
    assert failed.run(HOUR) == []
    assert cli("ack", 1, "--undo", "--by", "Bob", "--json").json["state"] == "open"
    assert "Still open" in failed.run(HOUR)[0].subject
    assert cli("ack", 1, "--undo").status == 2


def test_closing_by_hand_is_no_recovery_and_the_next_failure_is_a_new_alert(failed, cli):
    assert cli("close", 1, "--by", "Ann", "--reason", "the job is retired").status == 0
    assert cli("close", 1).status == 2
    assert "closed by Ann: the job is retired" in cli("alerts", "--since", "1d").out
    assert failed.run(2 * HOUR, step=HOUR) == []
    failed.odi.session("LOAD", "D")
    assert failed.run(MINUTE) == []
    assert cli("alerts", "--since", "1d", "--json").json[0]["mended"] is False
    failed.odi.session("LOAD", "E")
    assert failed.run(MINUTE)[0].message["In-Reply-To"] is None


def test_a_plan_that_fails_after_its_alert_was_closed_is_news(teams, cli):
    teams.plan.end("Load / FIN_LOAD", "E")
    teams.run(MINUTE)
    assert cli("close", 1).status == 0
    teams.plan.end("Load / HR_LOAD", "E")
    assert told(teams.run(MINUTE)) == ["hr"]
    assert [(a["id"], a["name"]) for a in cli("alerts", "--json").json] == [(2, "HR_LOAD")]


def test_a_comment_that_is_too_long_is_refused(failed, cli):
    outcome = cli("ack", 1, "--comment", "x" * 501)
    assert (outcome.status, "Shorten it to 500" in outcome.err) == (2, True)


@pytest.mark.parametrize("rules", [[{"kind": "error", "name": "new"}], [{"kind": "no_rows"}]])
def test_a_rule_that_is_renamed_or_removed_under_a_silence_loses_nothing(failed, cli, rules):
    cli("silence", "HELD", "--for", "1h")
    failed.run(MINUTE)
    held = failed.odi.session("HELD", "E")
    failed.run(MINUTE)
    failed.rules(*rules)
    assert failed.start() + failed.run(10 * MINUTE, step=MINUTE) == []
    assert "recovered" not in cli("why", held).out
    [mail] = failed.run(HOUR)
    assert named_numbers(mail) == {held} and "recovered" not in mail.text
    failed.odi.sessions(["LOAD", "HELD"], "D")
    assert ["Recovered" in mail.subject for mail in failed.run(MINUTE)] == [True, True]


def test_a_renamed_rule_goes_on_reminding_and_reports_no_overrun_twice(site):
    slow = {"kind": "duration", "longer_than": "1h", "remind_every": "3h"}
    site.rules(slow)
    site.start()
    site.odi.session("SLOW", "R")
    [first] = site.run(2 * HOUR)
    site.rules(slow | {"name": "renamed"})
    assert site.start() + site.run(2 * HOUR, step=HOUR) == []
    [reminder] = site.run(HOUR)
    assert reminder.message["In-Reply-To"] == first.message["Message-ID"]


def test_reminders_go_on_after_the_history_is_deleted(failed):
    repeat = failed.odi.session("LOAD", "E")
    failed.run(400 * DAY, step=50 * DAY)
    assert [named_numbers(mail) for mail in failed.run(2 * HOUR, step=HOUR)] == [{repeat}] * 2


def test_a_clock_that_is_briefly_a_year_ahead_closes_and_deletes_nothing(site, cli):
    site.once()
    site.odi.sessions(["OPEN", "CLOSED"], "E")
    site.odi.session("CLOSED", "D")
    site.once()
    before = cli("alerts", "--since", "1d", "--json").json
    for jump in (365 * DAY, 4, -365 * DAY, 2 * HOUR, 2 * HOUR):
        site.clock.now += jump
        assert site.once() == []
    assert cli("alerts", "--since", "1d", "--json").json == before


def test_an_alert_of_which_nothing_is_heard_expires_without_a_recovery(site, cli):
    site.start()
    site.odi.session("RETIRED", "E")
    site.run()
    assert site.run(100 * DAY, step=50 * DAY) + site.run(2 * HOUR) == []
    [alert] = cli("alerts", "--since", "1d", "--json").json
    assert (alert["state"], alert["mended"]) == ("closed", False)
    assert alert["closing_note"].startswith("nothing was heard of it")


def test_why_does_not_say_that_a_renamed_rule_found_nothing(failed, cli):
    failed.rules({"kind": "error", "name": "renamed"})
    assert "Rule renamed: carries on for a rule that was renamed" in cli("why", failed.number).out


def test_a_repeat_from_before_a_silence_does_not_follow_its_recovery(site):
    site.clock.set("2027-03-01 01:57:30+01:00")
    site.start()
    site.odi.session("LOAD", "E")
    site.run(MINUTE)
    repeat = site.odi.session("LOAD", "E")
    assert site.run(MINUTE) == []
    site.configure(maintenance=[MENDING])
    site.start()
    site.run(2 * MINUTE)
    site.odi.session("LOAD", "D")
    [recovery] = site.run(MINUTE)
    assert "Recovered" in recovery.subject and f"LOAD({repeat})" in recovery.text
    assert site.run(3 * HOUR, HOUR) == []


def test_a_failure_that_a_silence_has_held_comes_with_the_end_of_its_alert(site):
    site.clock.set("2027-03-01 01:59:00+01:00")
    site.configure(maintenance=[MENDING])
    site.start()
    site.run(2 * MINUTE)
    plan = OdiPlan(site.odi, "NIGHTLY", tree_of("LOAD"))
    plan.end("LOAD", "E")
    plan.finish("E")
    assert site.run(MINUTE) == []
    plan.restart()
    plan.pass_over("LOAD")
    plan.finish()
    assert site.run(MINUTE) == []
    [mail] = site.run(3 * HOUR, HOUR)
    assert "It has since recovered: NIGHTLY" in mail.text and "skipped this time: LOAD" in mail.text


@pytest.mark.parametrize(("failing", "is_told"), [("LOAD", False), ("OTHER", True)])
def test_a_recovery_that_waits_for_the_morning_is_dropped_if_its_job_fails(site, failing, is_told):
    site.configure(receivers={"admins": {"to": "etl@example.com", "quiet_hours": "22:00-07:00"}})
    site.rules({"kind": "error"}, {"kind": "no_rows"})
    site.clock.set("2027-03-05 21:00:00+01:00")
    site.start()
    site.odi.session("LOAD", "D", rows=0)
    site.run(MINUTE)
    site.run(2 * HOUR)
    site.odi.session("LOAD", "D")
    assert site.run(3 * HOUR, HOUR) == []
    site.odi.session(failing, "E")
    [failure] = site.run(MINUTE)
    assert "Error occurred" in failure.subject
    assert ["Recovered" in mail.subject for mail in site.run(6 * HOUR)] == [True] * is_told
