"""Which run meets a deadline."""

from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from monitor.common.clock import HOUR, MINUTE

FRIDAY = datetime(2027, 3, 12, tzinfo=ZoneInfo("Europe/Berlin"))


def at(day, hour):
    """Friday is day 0."""
    return (FRIDAY + timedelta(days=day, hours=hour)).timestamp()


def ran(site, day, hour, hours=3.9, status="D", **options):
    ago = site.clock.now - at(day, hour + hours)
    return site.odi.session("LOAD", status, ago=ago, took=hours * HOUR, **options)


@pytest.fixture
def misses(site):
    """Watches Friday's deadline pass, and gives the mails about misses."""
    site.clock.now = at(0, 5.99)

    def run(**keys):
        rule = {"kind": "deadline", "match": {"name": "LOAD"}, "by": "0 6 * * *", "warn": False}
        site.rules(rule | keys)
        site.clock.now = at(0, 6)
        return [mail for mail in site.once(since=MINUTE) if "Deadline missed" in mail.subject]

    return run


def usual_nights(site, last=-1):
    for day in range(-15, last + 1):
        ran(site, day, 0.5)


@pytest.mark.parametrize("has_history", [True, False])
@pytest.mark.parametrize("is_running", [True, False])
def test_thursdays_rerun_does_not_meet_fridays_deadline(site, misses, has_history, is_running):
    if has_history:
        usual_nights(site, last=-2)
    ran(site, -1, 0.5, 1, "E")
    ran(site, -1, 8.5)
    if is_running:
        site.odi.session("LOAD", "R", ago=3 * HOUR)
    assert len(misses()) == 1


@pytest.mark.parametrize("hour", [12, 15, 19])
def test_a_rerun_later_in_the_day_does_not_either(site, misses, hour):
    usual_nights(site)
    ran(site, -1, hour)
    assert len(misses()) == 1


def test_reruns_after_two_failed_nights_are_no_new_habit(site, misses):
    usual_nights(site, last=-4)
    for day in (-3, -2, -1):
        ran(site, day, 0.5, 1, "E")
        ran(site, day, 14)
    assert len(misses()) == 1


def test_a_restart_of_yesterdays_plan_instance_is_yesterdays_run(site, misses):
    def run(day, hour, status="D", **options):
        began = site.clock.now - at(day, hour)
        ended = site.odi.date(began - HOUR)
        return site.odi.plan("LOAD", status, ago=began, end_date=ended, **options)

    for day in range(-8, -1):
        run(day, 0.5)
    run(-1, 23, instance=run(-1, 0.5, "E"), run=2)
    assert len(misses()) == 1


@pytest.mark.parametrize("hour", [-1.5, -3, 2])
def test_a_night_that_begins_some_hours_early_or_late_counts(site, misses, hour):
    usual_nights(site)
    ran(site, 0, hour)
    assert misses() == []


@pytest.mark.parametrize(("every", "minute"), [(1, 50), (1, 0), (6, 0), (12, 350)])
def test_a_job_that_happens_to_be_running_at_the_deadline_is_not_late(site, misses, every, minute):
    for hour in range(-6 * 24, 6, every):
        if (start := hour + minute / 60) + 1 / 3 < 5.99:
            ran(site, 0, start, 1 / 3)
    site.odi.session("LOAD", "R", ago=9 * MINUTE)
    assert misses() == []


@pytest.mark.parametrize(("earlier_nights", "missed"), [(0, 1), (1, 1), (2, 0), (5, 0)])
def test_after_two_nights_at_an_earlier_time_that_time_is_usual(
    site, misses, earlier_nights, missed
):
    usual_nights(site, last=-earlier_nights - 1)
    for day in range(-earlier_nights, 1):
        ran(site, day, -7)
    assert len(misses()) == missed


def test_one_weekday_may_have_an_earlier_time(site, misses):
    for day in range(-15, 1):
        ran(site, day, 0.5 if day % 7 else -7)
    assert misses() == []


def test_a_job_that_always_runs_in_the_morning_is_not_being_rerun(site, misses):
    for day in range(-6, 0):
        ran(site, day, 8.5)
    assert misses() == []


def test_an_explicit_window_wins(site, misses):
    usual_nights(site)
    ran(site, -1, 8.5)
    assert misses(window="20h") == []


@pytest.mark.parametrize(
    ("keys", "missed"), [({}, 1), ({"skip_holidays": True}, 0), ({"holidays": ["2027-03-12"]}, 0)]
)
def test_a_deadline_skips_the_calendars_days_only_if_it_says_so(site, misses, keys, missed):
    site.configure(holidays={"dates": ["2027-03-12"]})
    usual_nights(site)
    assert len(misses(**keys)) == missed
