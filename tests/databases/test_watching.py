"""The watcher against each kind of server, in another schema, under a read-only account."""

from contextlib import closing

import pytest

from monitor.common.clock import DAY, MINUTE
from monitor.watcher.config import load_to_watch
from monitor.watcher.sources.odi.reader import Reader
from tests.support.odi import chain
from tests.support.site import FAILURES, named_numbers

DETAILED = ["12c", "11g"]


def only(mails):
    assert len(mails) == 1, [mail.subject for mail in mails]
    return mails[0]


@pytest.mark.parametrize("layout", [*DETAILED, "minimum"])
def test_sessions_are_followed_by_polls_and_sweeps(make_site, kind, layout):
    site = make_site(kind, layout)
    odi = site.odi
    site.rules(FAILURES, {"kind": "no_rows"})
    old = odi.session("OLD", "E", ago=3 * DAY)
    odi.sessions(["FINE"] * 20, "D", ago=DAY)
    assert site.start() == []

    running = odi.session("LADEN_ÄÖ", "R")
    assert site.run(5) == []
    odi.change(running, "E", cause="ORA-01400: NULL in Größe")
    mail = only(site.run(MINUTE))
    assert mail.subject == f"[prod] Error occurred on session : LADEN_ÄÖ({running})"
    assert "ORA-01400: NULL in Größe" in mail.text

    odi.session("LADEN_ÄÖ", "D", ago=-5)
    assert "Recovered" in only(site.run(MINUTE)).subject
    empty = odi.session("EMPTY", "D", rows=0)
    assert empty in named_numbers(only(site.run(MINUTE)))

    odi.change(old, "E")
    assert old in named_numbers(only(site.run(20 * MINUTE)))
    late = odi.session("LATE", "E", number=7)
    assert late in named_numbers(only(site.run(20 * MINUTE)))
    site.stop()
    assert site.once() == []
    assert site.outcome.problems == []


def test_more_failures_than_a_page_or_a_list_holds_are_all_named(make_site, kind):
    site = make_site(kind)
    site.once()
    numbers = site.odi.sessions([f"J{n}" for n in range(2100)], "E", error_message="ORA-00001: x")
    assert named_numbers(only(site.once())) == set(numbers)


@pytest.mark.parametrize(("layout", "by_column"), [("12c", False), ("11g", True)])
def test_plans_steps_tasks_and_old_text_tables_are_read(make_site, kind, layout, by_column):
    site = make_site(kind, layout, by_column=by_column)
    odi = site.odi
    site.rules(FAILURES, {"kind": "hidden_error"})
    site.start()

    plan = odi.plan("NIGHTLY")
    parent = odi.session("PACKAGE", "E")
    child = odi.session("MAPPING", "E", parent_sess_no=parent)
    odi.step(child, 0, "Load orders", "E", task="Merge rows")
    odi.plan_step(plan, 1, "PACKAGE", "E", parent)
    odi.end_plan(plan, "E")
    mail = only(site.run(MINUTE))
    assert f"MAPPING({child})" in mail.subject
    assert named_numbers(mail) == {plan, parent, child}
    assert all(words in mail.text for words in ("NIGHTLY", "Load orders", "Merge rows"))

    pruned = odi.plan("PRUNED")
    odi.plan_step(pruned, 1, "GONE", "E", 9000, error_message=chain("GONE", 9000, "ORA-01555: old"))
    odi.end_plan(pruned, "E")
    mail = only(site.run(MINUTE))
    assert 9000 in named_numbers(mail)
    assert "ORA-01555: old" in mail.text

    odi.insert("SNP_EXP_TXT_HEADER", {"i_txt": 1, "full_txt": chain("W", 1, "ORA-01722: whole")})
    odi.session("WHOLE", "E", error_message=None, i_txt_sess_mess=1)
    assert "ORA-01722: whole" in only(site.run(MINUTE)).text

    pieces = [(1, "pieces"), (0, "ORA-01843: in ")]
    odi.insert("SNP_EXP_TXT", *({"i_txt": 2, "txt_ord": n, "txt": text} for n, text in pieces))
    odi.session("PIECES", "E", error_message=None, i_txt_sess_mess=2)
    assert "ORA-01843: in pieces" in only(site.run(MINUTE)).text

    hiding = odi.session("HIDING", "D")
    odi.step(hiding, 0, "Swallowed", "E", error_message="ORA-00060: deadlock")
    assert "Swallowed" in only(site.run(MINUTE)).text

    handled = odi.plan("HANDLED")
    odi.plan_step(handled, 1, "TOLERATED", "E")
    odi.end_plan(handled, "D")
    assert "TOLERATED" in only(site.run(MINUTE)).text


def test_an_index_on_last_date_shows_an_old_restart_without_a_sweep(make_site, kind):
    site = make_site(kind)
    site.settings["repositories"]["prod"]["sweep"] = "1d"
    site.configure()
    old = site.odi.session("OLD", "E", ago=3 * DAY)
    site.odi.session("NEWER", "D")
    site.start()
    site.run(MINUTE)
    site.odi.change(old, "E", last_date=site.odi.date())
    assert old in named_numbers(only(site.run(3)))
    with closing(Reader(load_to_watch(site.path).repositories["prod"])) as reader:
        assert reader.has_last_date_index("SNP_LPI_RUN")
        assert not reader.has_last_date_index("SNP_STEP_LOG")


@pytest.mark.parametrize("skew", [-55, 55])
def test_the_poll_allows_the_clock_skew_that_check_accepts(make_site, skew):
    site = make_site("sqlite")
    site.settings["repositories"]["prod"]["sweep"] = "1d"
    site.configure()
    old = site.odi.session("OLD", "E", ago=3 * DAY)
    site.odi.session("NEWER", "D")
    site.start()
    site.run(MINUTE)
    site.odi.change(old, "E", last_date=site.odi.date(ago=skew), sess_end=site.odi.date(ago=skew))
    assert old in named_numbers(only(site.run(3)))
