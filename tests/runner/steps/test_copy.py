import tracemalloc
from datetime import date, datetime
from decimal import Decimal

import pytest

from tests.support.warehouse import Site, new_database

KINDS = ["sqlite", "postgres", "mariadb"]
NUMBERS = """with recursive d(n) as (select 0 union all select n + 1 from d where n < 199)
             select a.n * 200 + b.n as id, '{}' as v from d a, d b"""


def site_for(request, cli, source, target=None):
    url = new_database(request, source, "src")
    return Site(cli, src=url, dw=new_database(request, target, "dw") if target else url)


def define(site, query, **keys):
    step = {
        "copy": {"connection": "src", "query": query},
        "into": {"connection": "dw", "table": "t"},
    }
    site.define({"scenarios": [{"name": "COPY", "steps": [{**step, **keys}]}]})


@pytest.mark.parametrize("target", KINDS)
@pytest.mark.parametrize("source", KINDS)
def test_values_arrive_intact_and_columns_match_by_name(request, cli, source, target):
    site = site_for(request, cli, source, target)
    raw, literal = ("bytea", "'\\x00ff'") if source == "postgres" else ("blob", "x'00ff'")
    columns = "id integer, amount numeric(8, 2), day date, at timestamp null, yes boolean, v text"
    site.sql(
        "src",
        f"create table s ({columns}, raw {raw})",
        f"""insert into s values (1, 12.25, '2027-01-31', '2027-01-31 18:30:00', true,
            'é\t''5%''\n', {literal}), (2, null, null, null, null, '', null)""",
    )
    site.sql("dw", f"create table t (raw {'bytea' if target == 'postgres' else 'blob'}, {columns})")
    define(site, "select * from s")
    assert site.counts("COPY") == (2, 0, 0)
    typed = Decimal("12.25"), date(2027, 1, 31), datetime(2027, 1, 31, 18, 30)
    if target == "sqlite":
        typed = 12.25, "2027-01-31", "2027-01-31 18:30:00"
    assert site.sql("dw", "select * from t order by id") == [
        (b"\0\xff", 1, *typed, True, "é\t'5%'\n"),
        (None, 2, None, None, None, None, ""),
    ]


def test_postgresql_keeps_what_python_could_not_hold(request, cli):
    site = site_for(request, cli, "postgres", "postgres")
    site.sql("dw", "create table t (d date, i interval, j json, a text[], b bytea[])")
    texts = ("infinity", "1 mon", '{"a":  1.10}', '{"x,y",NULL}', '{"\\\\x00"}')
    types = ("date d", "interval i", "json j", "text[] a", "bytea[] b")
    define(site, "select " + ", ".join(map("'{}'::{}".format, texts, types)))
    site.counts("COPY")
    assert site.sql("dw", "select d::text, i::text, j::text, a::text, b::text from t") == [texts]


@pytest.mark.parametrize("kind", KINDS)
def test_within_one_database_a_copy_can_replace_the_table_that_it_reads(request, cli, kind):
    site = site_for(request, cli, kind)
    site.sql("dw", "create table t (id integer)", "insert into t values (1), (2)")
    define(site, "select id + 10 as id from t")
    assert site.counts("COPY") == (2, 0, 0)
    define(site, "select id from t where id > 1", replace=True)
    assert site.counts("COPY") == (3, 0, 4)
    assert site.sql("dw", "select id from t order by id") == [(2,), (11,), (12,)]


@pytest.mark.parametrize("pair", [("sqlite", "postgres"), ("postgres", "sqlite")])
def test_a_failure_after_many_batches_leaves_the_old_rows(request, cli, pair):
    site = site_for(request, cli, *pair)
    site.sql("dw", "create table t (id integer check (id <> 9000), v text)")
    site.sql("dw", "insert into t values (-1, 'old')")
    define(site, NUMBERS.format("new"), replace=True, retries=1)
    assert "constraint" in site.failure("COPY")
    assert site.sql("dw", "select * from t") == [(-1, "old")]


def test_a_timeout_cancels_a_source_that_is_still_working(request, cli):
    site = site_for(request, cli, "postgres", "postgres")
    site.sql("dw", "create table t (id integer)")
    define(site, "select 1 as id from pg_sleep(600)", timeout="300ms")
    assert "timed out" in site.failure("COPY")


@pytest.mark.parametrize("source", KINDS)
def test_the_result_is_never_held_whole(request, cli, source):
    site = site_for(request, cli, source, "sqlite")
    site.sql("dw", "create table t (id integer, v text)")
    define(site, NUMBERS.format("") + " where 1 = 0")
    assert site.counts("COPY") == (0, 0, 0)
    define(site, NUMBERS.format("x" * 2000))
    tracemalloc.start()
    try:
        assert site.counts("COPY") == (40_000, 0, 0)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 40_000 * 2000 / 2


@pytest.mark.parametrize("source", KINDS)
def test_an_error_is_blamed_on_the_connection_that_it_came_from(request, cli, source):
    site = site_for(request, cli, source, "postgres")
    site.sql("dw", "create table t (id integer check (id < 9000), v text)")
    late = {
        "sqlite": "abs(-9223372036854775807 - id / 8000)",
        "postgres": "1 / (8000 - id)",
        "mariadb": "exp(id div 8000 * 9999)",
    }
    for query, blamed in [
        ("select id from absent", "source connection src"),
        (f"select id, {late[source]} as v from ({NUMBERS.format('')}) n", "source connection src"),
        (NUMBERS.format(""), "target connection dw"),
    ]:
        define(site, query)
        assert f"fails on the {blamed}." in cli("run", "COPY").err
    site.urls["src"] = "sqlite:///absent/src.db"
    site.configure()
    assert "ODI-1227" in cli("run", "COPY").err


def test_postgresqls_own_copy_counts_the_rows_that_it_reads_in(cli, postgres):
    site = Site(cli, dw=postgres.new_database())
    site.sql("dw", "create table t (id integer)", "insert into t values (1), (2)")
    file = postgres.folder / "rows.txt"
    sql = f"copy (select id from t) to '{file}'; copy t (id) from '{file}'"
    site.define({"scenarios": [{"name": "S", "steps": [{"connection": "dw", "sql": sql}]}]})
    assert site.counts("S") == (2, 0, 0)


def test_a_mariadb_query_may_have_hints_that_a_subquery_may_not(request, cli):
    site = site_for(request, cli, "mariadb", "sqlite")
    site.sql("src", "create table s (id integer, v float)", "insert into s values (1, 12345.67)")
    site.sql("dw", "create table t (id integer, v real)")
    define(site, "-- All rows\nSELECT DISTINCT SQL_NO_CACHE SQL_BUFFER_RESULT * from s")
    site.counts("COPY")
    assert site.sql("dw", "select * from t") == [(1, 12345.67)]


@pytest.mark.parametrize(
    ("fields", "kept", "cut"),
    [
        ("year", "2 years", "2 years 1 mon"),
        ("year to month", "2 years 1 mon", "1 mon 3 days"),
        ("day", "1 mon -2 days", "1 day 03:00:00"),
        ("day to hour", "1 day 03:00:00", "03:20:00"),
        ("hour to minute", "-03:20:00", "03:20:05"),
    ],
)
@pytest.mark.parametrize("target", [None, "postgres"])
def test_an_interval_is_not_cut_to_its_columns_fields(request, cli, target, fields, kept, cut):
    site = site_for(request, cli, "postgres", target)
    site.sql("dw", f"create table t (v interval {fields})")
    define(site, f"select interval '{kept}' as v")
    site.counts("COPY")
    define(site, f"select interval '{cut}' as v")
    assert "column v of t" in site.failure("COPY")
    assert site.sql("dw", "select v::text from t") == [(kept,)]


def test_money_keeps_its_text_in_sqlite_or_fails_by_its_column(request, cli):
    site = site_for(request, cli, "postgres", "sqlite")
    site.sql("dw", "create table t (v text, n numeric)")
    define(site, "select 1200::money as n")
    assert "column n of t" in site.failure("COPY")
    define(site, "select 1200::money as v")
    site.counts("COPY")
    assert site.sql("dw", "select v from t") == [("$1,200.00",)]


def test_a_copy_into_an_empty_table_starts_at_its_watermarks_default(request, cli):
    site = site_for(request, cli, "sqlite", "sqlite")
    site.sql("src", "create table s (id integer)", "insert into s values (1), (2)")
    site.sql("dw", "create table t (id integer)", "create table pending (id integer)")

    def since(table, **keys):
        query = {"connection": "src", "query": "select id from s where id > :SINCE"}
        steps = [{"refresh": "SINCE"}, {"copy": query, "into": {"connection": "dw", "table": "t"}}]
        keys |= {"type": "number", "connection": "dw", "refresh": f"select max(id) from {table}"}
        variables = [{"name": "SINCE", **keys}]
        site.define({"variables": variables, "scenarios": [{"name": "COPY", "steps": steps}]})

    since("t")
    assert "The watermark SINCE is null" in site.failure("COPY")
    since("t", default=0)
    assert [site.counts("COPY"), site.counts("COPY")] == [(2, 0, 0), (0, 0, 0)]
    since("pending", default=0)  # Its null does not say that t is empty.
    assert site.counts("COPY") == (0, 0, 0)
