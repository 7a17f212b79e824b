"""CSV and Parquet files, read through DuckDB."""

from concurrent.futures import ThreadPoolExecutor
from datetime import date
from decimal import Decimal
from pathlib import Path

import pytest

from monitor.common.settings.config import Config, load_config
from monitor.runner.runner import Runner
from tests.support.servers import wait_for
from tests.support.warehouse import Site, documented, follow_example, new_database

PLAIN = "select * from read_csv('drop/*.csv')"
HEADER = "code,day,amount\n"


@pytest.fixture
def site(request, cli):
    dw = new_database(request, getattr(request, "param", "sqlite"), "dw")
    site = Site(cli, files="duckdb:///:memory:", dw=dw)
    site.sql("dw", "create table t (code varchar(30), day date, amount decimal(10, 2))")
    Path("drop").mkdir()
    return site


everywhere = pytest.mark.parametrize("site", ["sqlite", "postgres", "mariadb"], indirect=True)


def drop(site, content, query=PLAIN, before=(), **sections):
    Path("drop/a.csv").write_text(content, encoding="utf-8")
    step = {"copy": {"connection": "files", "query": query}, "replace": True}
    steps = [*before, {**step, "into": {"connection": "dw", "table": "t"}}]
    site.define({"scenarios": [{"name": "LOAD", "steps": steps}], **sections})


def loaded(site):
    site.counts("LOAD")
    rows = site.sql("dw", "select code, day, amount from t order by code")
    return [(code, day and str(day), amount and Decimal(str(amount))) for code, day, amount in rows]


@everywhere
def test_codes_keep_their_spelling_and_no_line_is_taken_for_a_comment(site):
    codes = ["#1", "'x'", "+49", "007", "12345678901234567890", "1e5", "2027-01-01", "true"]
    drop(site, "code;day;amount\n" + "".join(f"{code};2027-04-03;1.50\n" for code in codes))
    assert sorted(loaded(site)) == sorted((code, "2027-04-03", Decimal("1.5")) for code in codes)


def test_a_spreadsheets_empty_rows_are_not_rows(site):
    drop(site, HEADER + "a,,\n,,\n\n")
    assert loaded(site) == [("a", None, None)]


def test_a_leading_zero_far_down_a_file_is_kept(site):
    drop(site, HEADER + "1,,\n" * 30_000 + "007,,\n")
    assert loaded(site)[0] == ("007", None, None)


@everywhere
def test_decimal_commas_and_day_first_dates_fail_until_the_query_says_what_they_are(site):
    content = "code;day;amount\n007;03/04/2027;1.234,50\n"
    drop(site, content)
    assert "column day of t" in (cause := site.failure("LOAD")) and "dateformat=" in cause
    drop(site, content, PLAIN.replace(")", ", dateformat='%d/%m/%Y')"))
    assert "column amount of t" in (cause := site.failure("LOAD")) and "decimal_separator" in cause
    options = ", dateformat='%d/%m/%Y', decimal_separator=',', thousands='.')"
    drop(site, content, PLAIN.replace(")", options))
    assert loaded(site) == [("007", "2027-04-03", Decimal("1234.5"))]
    drop(site, content.replace("1.234,50", "1.50"), PLAIN.replace(")", options))
    assert "column amount of t" in site.failure("LOAD")


@pytest.mark.parametrize(
    ("content", "query", "cause"),
    [
        (HEADER + "a,,1\nb,,1,5\nc,,2,5\n", PLAIN, "more or fewer fields"),
        ("Sales\n" + HEADER + "a,,1\n", PLAIN, "has no column 'Sales'"),
        (HEADER + "a,2027-02-30,1\n", PLAIN, "column day of t"),
        (HEADER + "a,,007\n", PLAIN, "leading zero"),
        (HEADER + "a,03/04/2027,1\n", "from 'drop/a.csv'", "column day of t"),
        (HEADER + "a,03/04/2027,1\n", "from read_csv('drop/a.csv', types={'day': 'date'})", "day"),
        (
            HEADER + "a,03/04/2027 10:00:00,1\n",
            "from read_csv('drop/a.csv', types={'day': 'timestamp'})",
            "day",
        ),
        ("a,,1\n", PLAIN.replace(")", ", names=['code', 'day', 'amount'])"), "header=false"),
        (HEADER, PLAIN.replace("*.csv", "b*.csv"), "No files found"),
    ],
)
def test_what_would_need_a_guess_fails(site, content, query, cause):
    drop(site, content, query)
    assert cause in site.failure("LOAD")


@pytest.mark.parametrize(
    "source",
    [
        "read_csv('drop/*.csv')",
        "READ_CSV_AUTO(['drop/a.csv'] /* ) */, header := true)",
        "read_csv('drop/' || :NAME || '.csv')",
        "'drop/a.csv' where code is distinct from 'x' and extract(year from date '2027-01-01') > 0",
        "(select 1) one, 'drop/*.csv'",
    ],
)
def test_paths_start_at_the_configurations_folder(site, tmp_path, monkeypatch, source):
    variables = [{"name": "NAME", "default": "a"}]
    drop(site, HEADER + "007,,\n", f"select code from {source}", variables=variables)
    Path("elsewhere/drop").mkdir(parents=True)
    Path("elsewhere/drop/a.csv").write_text(HEADER + "wrong,,\n")
    monkeypatch.chdir("elsewhere")
    outcome = site.cli("run", "LOAD", "-c", tmp_path / "loadwatch.yaml")
    assert outcome.status == 0, outcome.err
    monkeypatch.chdir(tmp_path)
    assert site.sql("dw", "select code from t") == [("007",)]


def test_parquet_keeps_its_types_and_no_extension_is_downloaded(site):
    write = """copy (select cast(current_setting('autoinstall_known_extensions') as text) as code,
               date '2027-04-03' as day, 1.50 as amount) to 'drop/a.parquet'"""
    drop(site, "", "from 'drop/*.parquet'", before=[{"connection": "files", "sql": write}])
    assert loaded(site) == [("false", str(date(2027, 4, 3)), Decimal("1.5"))]


def test_a_timeout_interrupts_duckdb(site):
    sql = "select sum(hash(range)) from range(1000000000000)"
    step = {"connection": "files", "sql": sql, "timeout": "300ms"}
    site.define({"scenarios": [{"name": "S", "steps": [step]}]})
    assert "timed out" in site.failure("S")


def test_the_example_waits_for_a_file_loads_it_and_archives_it(cli):
    follow_example(cli, "file-drop")
    site = Site(cli, files="duckdb:///:memory:", dw="sqlite:///dw.db")
    assert site.sql("dw", "select * from sale") == [
        (1001, "007", "2027-04-03", "Green tea", 4.5),
        (1002, "007", "2027-04-04", "Mug; large", 9),
        (1003, "012", "2027-04-04", "Café table", 1249.9),
    ]
    assert not list(Path("drop").iterdir())

    site.sql("dw", "delete from sale")
    plans = Path("plans/sales.yaml")
    plans.write_text(plans.read_text().replace("120, retry_delay: 30s", "1000, retry_delay: 100ms"))
    config = load_config(Path("loadwatch.yaml"), Config)
    with Runner(config) as runner, ThreadPoolExecutor() as threads:
        running = threads.submit(runner.run, "LOAD_SALES")
        wait_for(lambda: site.sql("journal", "select 1 from snp_step_log where step_status = 'E'"))
        assert runner.run("DELIVER").status == running.result().status == "D"
    assert len(site.sql("dw", "select * from sale")) == 3
    assert len(list(Path("archive").glob("*-sales.csv"))) == 2


def test_the_manuals_copy_loads_the_examples_file(cli):
    follow_example(cli, "file-drop")
    site = Site(cli, files="duckdb:///:memory:", dw="sqlite:///dw.db")
    site.sql("dw", "delete from sale")
    site.define(documented("files.md", "yaml")[1])
    site.counts("DELIVER")
    assert site.counts("COPY_SALES") == (3, 0, 0)


@everywhere
@pytest.mark.parametrize(
    ("option", "clock"), [("dateformat='%d/%m/%Y'", ""), ("timestampformat='%d/%m/%Y %H'", " 00")]
)
def test_a_year_of_two_digits_is_not_taken_for_the_first_century(site, option, clock):
    query = PLAIN.replace(")", f", {option})")
    drop(site, f"{HEADER}a,03/04/2027{clock},1\nb,03/04/27{clock},1\n", query)
    assert "column day" in (cause := site.failure("LOAD")) and "%y" in cause
    drop(site, f"{HEADER}a,03/04/27{clock},1\nb,,1\n", query.replace("%Y", "%y"))
    assert loaded(site)[0][1].startswith("2027-04-03")
    drop(site, f"{HEADER}a,01/01/0001{clock},1\n", query)
    assert loaded(site)[0][1].startswith("0001-01-01")
