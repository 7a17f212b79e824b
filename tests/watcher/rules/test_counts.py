"""no_rows, rows, hidden_error and expression, and the keys that all rules share."""

import pytest

from monitor.common.clock import HOUR
from tests.support.site import named_numbers


def reported(site):
    return set().union(*map(named_numbers, site.run()))


@pytest.mark.parametrize(
    ("status", "inserts", "updates", "is_flawed"),
    [
        *[("D", 0, 0, True), ("M", None, None, True), ("D", None, 0, True)],
        *[("D", 0, 1, False), ("D", 1, None, False), ("E", 0, 0, False), ("R", 0, 0, False)],
    ],
)
def test_no_rows(site, status, inserts, updates, is_flawed):
    site.rules({"kind": "no_rows"})
    site.start()
    number = site.odi.session("LOAD", status, nb_ins=inserts, nb_upd=updates, nb_del=5)
    assert reported(site) == ({number} if is_flawed else set())


def test_a_failure_does_not_recover_an_empty_load(site):
    site.rules({"kind": "no_rows"})
    site.start()
    site.odi.session("LOAD", "D", rows=0)
    site.run()
    site.odi.session("LOAD", "E")
    assert site.run() == []
    site.odi.session("LOAD", "D")
    assert "Recovered" in site.run()[0].subject


@pytest.mark.parametrize(
    ("match", "wanted"),
    [
        ({"name": "load_s*"}, "AB"),
        ({"name": ["LOAD_STOCK", "Other [EU]"]}, "BC"),
        ({"name": "LOAD*", "context": "test"}, "B"),
        ({"keyword": "finance"}, "A"),
        ({"agent": "AGENT_?"}, "C"),
        ({"repository": "prod"}, "ABC"),
    ],
)
@pytest.mark.parametrize("key", ["match", "exclude"])
def test_match_and_exclude(site, key, match, wanted):
    site.rules({"kind": "error", key: match})
    site.start()
    numbers = {
        site.odi.session("LOAD_SALES", "E", sess_keywords="nightly, Finance"): "A",
        site.odi.session("LOAD_STOCK", "E", context_code="TEST"): "B",
        site.odi.session("Other [EU]", "E", agent_name="AGENT_2"): "C",
    }
    found = {numbers[n] for m in site.run() for n in numbers if f"({n})" in m.subject}
    assert found == (set(wanted) if key == "match" else set("ABC") - set(wanted))


def test_final_keeps_only_later_rules_of_its_kind_off(site, cli):
    site.configure(
        receivers={"admins": {"to": "etl@example.com"}, "sales": {"to": "s@example.com"}}
    )
    own = {"match": {"name": "SALES"}, "notify": "sales", "final": True}
    site.rules({"kind": "no_rows", **own}, {"kind": "no_rows", "name": "all"}, {"kind": "error"})
    site.start()
    number = site.odi.session("SALES", "D", rows=0)
    assert [mail.recipients for mail in site.run()] == [["s@example.com"]]
    assert "Rule all: an earlier rule with `final`" in cli("why", number).out
    site.odi.session("SALES", "E")
    assert [mail.recipients for mail in site.run()] == [["etl@example.com"]]


def test_the_note_and_runbook_are_in_the_mail(site):
    site.rules({"kind": "error", "note": "Call <Ann>", "runbook": "https://wiki.example.com/a"})
    site.start()
    site.odi.session("LOAD", "E")
    [mail] = site.run()
    assert "Call <Ann>\nhttps://wiki.example.com/a" in mail.text
    assert "Call &lt;Ann&gt;" in mail.html


def test_rows_bounds_are_exclusive(site):
    site.rules({"kind": "rows", "below": 10, "above": 20})
    site.start()
    numbers = {n: site.odi.session(f"J{n}", "D", rows=n - 1, nb_upd=1) for n in (9, 10, 20, 21)}
    assert reported(site) == {numbers[9], numbers[21]}


def test_rows_of_a_chosen_counter_in_a_named_step(site):
    site.rules({"kind": "rows", "counter": "deletes", "step": "purge*", "above": 100})
    site.start()
    much, little = site.odi.sessions(["A", "B"], "D", nb_del=5000)
    site.odi.step(much, 0, "Purge old", "D", nb_del=101)
    site.odi.step(little, 0, "Purge old", "D", nb_del=100)
    site.odi.step(little, 1, "Other", "D", nb_del=4900)
    [mail] = site.run()
    assert named_numbers(mail) == {much}
    assert "101 deletes in step purge*, which is more than 100." in mail.text


def test_rows_of_a_plan_count_each_step_once_across_restarts(site):
    site.rules({"kind": "rows", "per": "plan", "above": 100})
    site.start()
    plan = site.odi.plan("NIGHTLY", "E")
    site.odi.plan_step(plan, 1, "A", "D", 801, nb_ins=70)
    site.odi.plan_step(plan, 2, "B", "E", 802, nb_ins=5)
    site.odi.plan("NIGHTLY", "D", instance=plan, run=2)
    site.odi.plan_step(plan, 1, "A", "A", 801, run=2, nb_ins=70)
    site.odi.plan_step(plan, 2, "B", "D", 803, run=2, nb_upd=40)
    assert "110 rows inserted or updated" in site.run()[0].text


def test_hidden_errors(site):
    site.rules({"kind": "hidden_error"})
    site.start()
    handled, retried, _ = site.odi.sessions(
        ["HANDLED", "RETRIED", "CLEAN"], "D", error_message=None
    )
    site.odi.step(handled, 0, "Map", "E", error_message="ORA-00001: unique constraint violated")
    site.odi.step(handled, 1, "Send mail", "D")
    site.odi.step(retried, 0, "Map", "E")
    site.odi.step(retried, 0, "Map", "D", run=2)
    rejects = site.odi.session("REJECTS", "M", nb_err=3)
    plan = site.odi.plan("NIGHTLY", "D")
    site.odi.plan_step(plan, 1, "Missing scenario", "E")
    mails = site.run()
    assert [named_numbers(mail) for mail in mails] == [{handled}, {rejects}, {plan}]
    assert "Cause: ORA-00001" in mails[0].text


def test_an_expression_sees_null_counts_as_zero_and_the_history(site):
    when = "session.errors > session.inserts / 100 or session.rows < history.usual_rows / 2"
    site.rules({"kind": "expression", "when": when})
    site.odi.sessions(["SHRUNK", "STEADY"] * 5, "D", rows=100, ago=HOUR)
    site.start()
    rejects = site.odi.session("REJECTS", "D", rows=None, nb_err=1)
    shrunk = site.odi.session("SHRUNK", "D", rows=49)
    site.odi.session("STEADY", "D", rows=51)
    assert reported(site) == {rejects, shrunk}


@pytest.mark.parametrize("room", [0, 7, 1000])
def test_a_catch_up_sees_the_same_history_however_little_is_remembered(site, monkeypatch, room):
    monkeypatch.setattr("monitor.watcher.evaluation.history.MOST_REMEMBERED", room)
    site.rules({"kind": "expression", "when": "history.runs == 7 and history.last_rows == 2"})
    site.odi.sessions(["A", "B"] * 5, "D", rows=100, ago=HOUR)
    site.start()
    rounds = [[site.odi.session(job, "D", rows=rows) for job in "AB"] for rows in (1, 2, 3)]
    assert reported(site) == set(rounds[2])


@pytest.mark.parametrize(
    ("when", "complaint"),
    [
        ("true or sesion.rows > 1", "Did you mean 'session'?"),
        ("session.insert > 1", "Did you mean 'inserts'?"),
        ("session['eror'] > 1", "Did you mean 'errors'?"),
        ("session.rows = 1", "write =="),
        ("session.rows | absolute", "unknown filter"),
        ("session.__class__", "has no '__class__'"),
        ("9 ** 9 ** 9", "not allowed"),
    ],
)
def test_a_bad_expression_is_refused_at_load(site, cli, when, complaint):
    site.rules({"kind": "expression", "when": when})
    outcome = cli("watch", "--once")
    assert outcome.status == 2
    assert complaint in outcome.err


def test_a_rule_that_breaks_is_one_alert_and_stays_in_force(site):
    site.rules({"kind": "expression", "when": "session.errors / session.inserts > 1"})
    site.start()
    site.odi.session("A", "D", rows=0)
    assert "Rule expression is broken" in site.run()[0].subject
    site.odi.session("B", "D", rows=0)
    number = site.odi.session("C", "D", rows=1, nb_err=2)
    assert [named_numbers(mail) for mail in site.run(2 * HOUR)] == [{number}]


def test_two_conditions_that_one_session_meets_are_both_told(site):
    site.rules(
        {"kind": "expression", "name": "rejects", "when": "session.errors > 0"},
        {"kind": "expression", "name": "purge", "when": "session.deletes > 1000"},
    )
    site.start()
    site.odi.session("LOAD", "D", nb_err=1, nb_del=9999)
    [mail] = site.run()
    assert "session.errors > 0" in mail.text
    assert "session.deletes > 1000" in mail.text
