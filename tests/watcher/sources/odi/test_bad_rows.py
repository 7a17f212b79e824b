"""A row that cannot be read, or explained, blocks nothing else."""

from contextlib import closing

import pytest
import sqlalchemy as sa

from monitor.common.clock import HOUR
from tests.support.site import Site, named_numbers

BLAMES_CHILD = "ODI-1226: Step CALL fails.\nThe scenario did not end properly."


def execute(site, *statements):
    with site.odi.engine.begin() as connection:
        for statement in statements:
            connection.exec_driver_sql(statement)


def named(mails):
    return {number for mail in mails for number in named_numbers(mail)}


def call_chain(site, depth, status):
    numbers = range(1001, 1001 + depth)
    rows = [
        site.odi.row("SELF", status, number=n, parent_sess_no=n - 1, error_message=BLAMES_CHILD)
        for n in numbers
    ]
    rows[0]["parent_sess_no"] = None
    rows[-1]["error_message"] = "ORA-01555: snapshot too old"
    site.odi.insert("SNP_SESSION", *rows)
    return numbers


@pytest.fixture
def statements():
    """Every statement that reads ODI's tables."""
    sent = []

    def note(_connection, _cursor, statement, *_):
        if "SNP_" in statement and statement.startswith("SELECT"):
            sent.append(statement)

    sa.event.listen(sa.Engine, "before_cursor_execute", note)
    yield sent
    sa.event.remove(sa.Engine, "before_cursor_execute", note)


def test_a_scenario_that_calls_itself_500_deep_is_one_mail_with_the_cause(site, statements):
    site.start()
    statements.clear()
    numbers = call_chain(site, 500, "E")
    other = site.odi.session("OTHER", "E", number=5000)
    mails = site.run()
    [chain] = [mail for mail in mails if numbers[-1] in named_numbers(mail)]
    assert "ORA-01555" in chain.text
    assert other in named(mails)
    assert len(statements) < 100


def test_parents_that_fail_one_by_one_do_not_each_read_the_whole_chain(site, statements):
    site.start()
    numbers = call_chain(site, 60, "R")
    site.run()
    statements.clear()
    for number in reversed(numbers):
        site.odi.update("SNP_SESSION", {"sess_no": number}, sess_status="E")
        site.read()
    assert sum("SNP_STEP_LOG" in statement for statement in statements) < 3 * len(numbers)
    assert len(site.run()) == 1


def test_the_cause_of_a_failed_procedure_is_taken_from_the_task_log(site):
    site.start()
    message = "ODI-1226: Step P fails after 1 attempt(s).\nODI-1232: Procedure P execution fails."
    number = site.odi.session("LOAD", "E", error_message=message)
    site.odi.step(number, 1, "P", "E", task="Merge", error_message=message)
    cause = "ORA-01653: unable to extend table DWH.SALES"
    site.odi.update("SNP_SESS_TASK_LOG", {"sess_no": number}, error_message=cause)
    [mail] = site.run()
    assert f"Cause: {cause}" in mail.text


@pytest.mark.parametrize(
    "statement",
    [
        "update snp_session set error_message = null, i_txt_sess_mess = 1e25 where sess_no = 101",
        "update snp_step_log set execution_order = 'x', nno = 'y' where nno = 1",
        "update snp_lpi_step_log set i_lp_step = 'x'",
        "update snp_lpi_step_log set sess_no = 1e25",
        "update snp_lpi_step_log set nb_run = 1e25",
    ],
)
def test_odd_detail_costs_no_alert_and_no_other_failure_its_cause(site, statement):
    site.start()
    odd, good = site.odi.session("ODD", "E"), site.odi.session("LOAD", "E", cause="ORA-01555: old")
    site.odi.step(odd, 1, "A", "E")
    site.odi.step(odd, 2, "B", "E")
    plan = site.odi.plan("NIGHTLY", "E")
    site.odi.plan_step(plan, 1, "ODD", "E", odd)
    execute(site, statement)
    mails = site.run()
    assert named(mails) >= {odd, good, plan}
    assert any("ORA-01555" in mail.text for mail in mails)


@pytest.fixture
def on_postgres(tmp_path, smtp, postgres):
    def site_with(encoding):
        name = f"{encoding}_{abs(hash(tmp_path))}".lower()
        postgres.execute(
            f"create database {name} encoding '{encoding}' locale 'C' template template0"
        )
        return closing(Site(tmp_path, smtp, url=postgres.url(name) + "?client_encoding=utf8"))

    return site_with


@pytest.mark.parametrize("encoding", ["WIN1252", "SQL_ASCII"])
def test_an_invalid_byte_costs_one_character(on_postgres, encoding):
    with on_postgres(encoding) as site:
        site.rules({"kind": "error", "match": {"keyword": "büro"}})
        site.start()
        odd, good = (site.odi.session(name, "E", sess_keywords="büro") for name in ("ÖL", "B"))
        execute(
            site,
            r"update snp_session set sess_keywords = sess_keywords || E',\x81',"
            rf" error_message = E'ORA-01555: a\x81b' where sess_no = {odd}",
        )
        mails = site.run()
        assert named(mails) == {odd, good}
        assert any("ORA-01555: a\ufffdb" in m.text and "ÖL" in m.subject for m in mails)


@pytest.mark.parametrize("column", ["sess_keywords", "sess_name", "error_message"])
def test_a_value_that_the_server_cannot_send_costs_only_that_value(on_postgres, column):
    with on_postgres("UTF8") as site:
        names = site.odi.tables["SNP_SESSION"].c.keys()
        bad = f"{column} || substr((1 / (sess_no - 7))::int::text, 99) as {column}"
        execute(
            site,
            "create schema broken",
            f"create view broken.snp_session as select {bad}, "
            f"{', '.join(n for n in names if n != column)} from snp_session",
        )
        site.settings["repositories"]["prod"]["schema"] = "broken"
        site.rules({"kind": "error", "exclude": {"keyword": "quiet"}})
        site.start()
        site.odi.session("ODD", "E", number=7, sess_keywords="loud")
        good = site.odi.session("GOOD", "E", cause="ORA-01555: old")
        site.odi.session("QUIET", "E", sess_keywords="quiet")
        mails = site.run()
        assert named(mails) == {7, good}
        assert any("ORA-01555" in mail.text for mail in mails)
        late = site.odi.session("LATE", "E", number=3)
        site.run(30)
        later = site.odi.session("LATER", "E", number=2)
        assert later in named(site.run(HOUR, step=HOUR / 4))
        assert late in named(site.smtp.mails)
        assert not any("trouble" in mail.subject for mail in site.smtp.mails)


def test_a_session_number_beyond_64_bits_is_set_aside(on_postgres, caplog):
    with on_postgres("UTF8") as site:
        site.odi.session("HUGE", "E", number=10**19 - 1, sb_no=1)
        site.start()
        number = site.odi.session("LOAD", "E")
        assert named(site.run()) == {number}
        assert "too large" in caplog.text
