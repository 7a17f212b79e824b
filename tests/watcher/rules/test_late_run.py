"""Part of a night's work, or an earlier night's, neither meets a deadline nor makes up for it."""

import pytest

from monitor.common.clock import MINUTE
from tests.support.plans import OdiPlan, parallel, step, tree_of

TREE = tree_of("A", "B")
COUNTRIES = tree_of(parallel("Load", step("DE", scenario="LOAD"), step("FR", scenario="LOAD")))


def move(site, day, time):
    site.clock.set(f"2027-03-{day:02} {time}:00+01:00")


def subjects_at(site, day, time):
    site.run(1)
    move(site, day, time)
    return [mail.subject.partition("] ")[2] for mail in site.run(1)]


def night(site, day, fails_at=None):
    move(site, day, "00:30")
    plan = OdiPlan(site.odi, "NIGHTLY", TREE)
    for place in "AB":
        plan.start(place)
        site.clock.now += 10 * MINUTE
        plan.end(place, "E" if place == fails_at else "D")
        if place == fails_at:
            break
    plan.finish("E" if fails_at else "D")
    return plan


def restart(site, plan, *places):
    plan.restart()
    for place in places:
        plan.end(place)
    plan.finish()
    return [mail.subject.partition("] ")[2].partition(":")[0] for mail in site.run(MINUTE)]


def watch(site, name, **keys):
    for day in range(1, 6):
        night(site, day)
    rule = {"kind": "deadline", "match": {"name": name}, "by": "0 6 * * *", "warn": False}
    site.rules(rule | keys)
    move(site, 5, "07:00")
    site.start()


@pytest.mark.parametrize("name", ["NIGHTLY", "B"])
def test_finishing_saturdays_instance_does_not_make_up_for_sundays_miss(site, name):
    watch(site, name)
    plans = []
    for day in (6, 7):
        plans.append(night(site, day, fails_at="B"))
        assert len(subjects_at(site, day, "06:01")) == 1
    site.start()
    assert restart(site, plans[0], "B") == []
    assert restart(site, plans[1], "B") == ["Recovered"]


@pytest.mark.parametrize("fails_at", "AB")
def test_a_scenario_in_the_restart_of_yesterdays_instance_is_yesterdays_run(site, fails_at):
    watch(site, "B")
    plan = night(site, 6, fails_at)
    assert len(subjects_at(site, 6, "06:01")) == 1
    move(site, 6, "22:00")
    assert restart(site, plan, *"AB"["AB".index(fails_at) :]) == ["Recovered"]
    assert subjects_at(site, 7, "06:01") == ["Deadline missed by session : B"]


def test_a_scenario_in_the_restart_of_tonights_instance_is_in_time(site):
    watch(site, "B")
    plan = night(site, 6, fails_at="A")
    move(site, 6, "04:00")
    restart(site, plan, "A", "B")
    assert subjects_at(site, 6, "06:01") == []


@pytest.mark.parametrize("is_live", [True, False])
@pytest.mark.parametrize("order", [("DE", "FR"), ("FR", "DE")])
def test_a_scenario_that_failed_at_one_of_two_steps_misses_its_deadline(site, order, is_live):
    watch(site, "LOAD")
    move(site, 6, "01:00")
    plan = OdiPlan(site.odi, "COUNTRIES", COUNTRIES)
    for country in order:
        plan.end(f"Load / {country}", "E" if country == "DE" else "D")
        site.clock.now += 10 * MINUTE
        site.run(1) if is_live else site.start()
    plan.finish("E")
    site.run(1)
    move(site, 6, "06:01")
    [miss] = site.run(1)
    assert "Deadline missed" in miss.subject and "It failed" in miss.text
    assert restart(site, plan, "Load / DE") == ["Recovered"]


def test_a_scenario_at_two_steps_is_ready_and_has_recovered_when_both_have_ended(site):
    watch(site, "LOAD", ready={"to": "admins"})
    move(site, 6, "05:00")
    plan = OdiPlan(site.odi, "COUNTRIES", COUNTRIES)
    plan.start("Load / DE")
    plan.start("Load / FR")
    assert len(subjects_at(site, 6, "06:01")) == 1
    plan.end("Load / FR")
    assert site.run(10 * MINUTE) == []
    plan.end("Load / DE")
    subjects = " ".join(mail.subject for mail in site.run(MINUTE))
    assert "Recovered" in subjects and "was ready at 06:11" in subjects
