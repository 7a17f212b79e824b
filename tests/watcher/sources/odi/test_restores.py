"""A restore brings back rows that are no news."""

import pytest

from monitor.common.clock import DAY, HOUR, MINUTE
from tests.support.site import Site, named_numbers


@pytest.fixture(params=["12c", "minimum"])
def site(request, tmp_path, smtp):
    made = Site(tmp_path, smtp, layout=request.param)
    made.rules({"kind": "error"}, {"kind": "no_rows"}, {"kind": "duration", "longer_than": "1h"})
    yield made
    made.close()


def test_a_table_that_is_emptied_and_loaded_again_is_no_news(site):
    for ago in (HOUR, 30 * DAY, 200 * DAY):
        site.odi.sessions([f"OLD_{n}" for n in range(100)], "E", ago=ago)
        site.odi.session("EMPTY", "D", ago=ago, rows=0)
    site.start()
    site.odi.session("TOLD", "E")
    site.odi.session("STUCK", "R")
    site.odi.plan("NIGHTLY", "E")
    assert site.run(2 * HOUR, step=HOUR)
    backup = site.odi.backup()

    site.odi.restore({})
    site.run(3 * HOUR, step=HOUR)  # Long enough for old history to be deleted.
    site.odi.restore(backup)
    new = site.odi.session("NEW", "E")

    assert [named_numbers(mail) for mail in site.run(2 * HOUR, step=20 * MINUTE)] == [{new}]


def test_a_restore_to_before_a_recovery_does_not_tell_the_failure_again(site):
    site.start()
    number = site.odi.session("LOAD", "E")
    site.run()
    backup = site.odi.backup()
    site.clock.now += MINUTE
    site.odi.change(number, "D", nb_run=2)
    assert "Recovered" in site.run(MINUTE)[0].subject

    site.odi.restore(backup)
    assert site.run(3 * HOUR, step=HOUR) == []

    site.odi.change(number, "E", nb_run=2, cause="ORA-01555: snapshot too old")
    [mail] = site.run(MINUTE)
    assert "ORA-01555" in mail.text


def test_failures_that_were_purged_before_the_first_start_stay_history(site):
    purged = site.odi.sessions(["A", "B"], "E", ago=10 * DAY)
    site.odi.session("KEPT", "D")
    backup = site.odi.backup()
    for number in purged:
        site.odi.delete(sess_no=number)
    site.start()
    site.odi.restore(backup)
    assert site.run(HOUR, step=20 * MINUTE) == []


def test_a_failure_from_a_machine_with_a_wrong_date_is_still_news(site):
    site.odi.session("KEPT", "D")
    site.start()
    number = site.odi.session("LOAD", "E", ago=400 * DAY)
    assert [named_numbers(mail) for mail in site.run()] == [{number}]
