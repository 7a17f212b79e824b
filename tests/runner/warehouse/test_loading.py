from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.warehouse import Site, new_database

FULL = ("--var", "PROCESS_TYPE=full")


@pytest.fixture(params=["sqlite", "postgres", "sqlite-postgres", "postgres-sqlite"])
def site(request, cli):
    """The connections `src` and `dw`, which are one database unless two kinds are named."""
    *source, target = request.param.split("-")
    dw = new_database(request, target, "dw")
    site = Site(cli, src=new_database(request, source[0], "src") if source else dw, dw=dw)
    site.sql("src", "create table src (id integer, a text, b text)")
    site.sql("dw", "create table t (id integer primary key, a text, b text)")
    site.define_model([loaded("DIM")], [loaded("FACT")])
    return site


def only(*kinds):
    return pytest.mark.parametrize("site", kinds, indirect=True)


def loaded(name, query="select * from src", table="t", **keys):
    source, target = {"connection": "src", "query": query}, {"connection": "dw", "table": table}
    return {"name": name, "source": source, "target": target, "key": ["id"], **keys}


def fill(site, values):
    site.sql("src", "delete from src", f"insert into src values {values}")


def stored(site):
    return site.sql("dw", "select * from t order by id")


def test_an_incremental_load_inserts_the_new_updates_the_changed_and_leaves_the_rest(site):
    site.sql("dw", "insert into t values (1, 'same', null), (2, 'old', 'x'), (3, 'gone', 'x')")
    fill(site, "(1, 'same', null), (2, 'new', 'x'), (4, 'added', 'x')")
    assert site.counts("DIM") == (1, 1, 0)
    assert stored(site) == [(1, "same", None), (2, "new", "x"), (3, "gone", "x"), (4, "added", "x")]
    assert site.counts("DIM") == (0, 0, 0)


def test_null_and_empty_differ_and_so_do_texts_that_only_join_up_alike(site):
    site.sql(
        "dw", "insert into t values (1, null, ''), (2, '', null), (3, 'ab', 'c'), (4, 'a', '7')"
    )
    fill(site, "(1, '', ''), (2, null, null), (3, 'a', 'bc'), (4, 'a', '007')")
    assert site.counts("DIM") == (0, 4, 0)
    assert stored(site) == [(1, "", ""), (2, None, None), (3, "a", "bc"), (4, "a", "007")]


def test_another_spelling_of_a_number_is_no_change(site):
    site.sql("dw", "create table n (id integer, amount numeric)")
    for spelling, counts in [("1.0", (1, 0, 0)), ("1.00", (0, 0, 0)), ("1.01", (0, 1, 0))]:
        site.define_model([loaded("DIM", f"select 1 as id, {spelling} as amount", "n")])
        assert site.counts("DIM") == counts


@only("postgres-sqlite")
def test_another_spelling_of_a_number_is_no_change_in_a_column_of_text_either(site):
    for spelling, counts in [("10.0", (1, 0, 0)), ("10.00", (0, 0, 0))]:
        site.define_model([loaded("DIM", f"select 1 as id, {spelling} as a")])
        assert site.counts("DIM") == counts
    assert stored(site) == [(1, "10", None)]


def test_a_full_load_rewrites_a_dimension_in_place_and_replaces_a_fact(site):
    site.sql("dw", "insert into t values (1, 'same', null), (3, 'gone', null)")
    fill(site, "(1, 'same', null), (2, 'added', null)")
    assert site.counts("DIM", *FULL) == (1, 1, 0)
    assert [row[0] for row in stored(site)] == [1, 2, 3]
    assert site.counts("FACT", *FULL) == (2, 0, 3)
    assert [row[0] for row in stored(site)] == [1, 2]


def test_a_load_that_fails_at_its_last_row_leaves_the_old_rows(site):
    site.sql("dw", "drop table t", "create table t (id integer, a text not null, b text)")
    site.sql("dw", "insert into t values (1, 'old', null)")
    fill(site, "(1, 'new', null), (2, null, null)")
    for name, options in [("FACT", FULL), ("DIM", FULL), ("DIM", ())]:
        assert "null" in site.failure(name, *options).lower()
        assert stored(site) == [(1, "old", None)]
    assert not any(any(counts) for counts in site.sessions("nb_ins, nb_upd, nb_del"))


def test_a_duplicate_or_null_key_is_named_and_nothing_is_loaded(site):
    site.sql("dw", "insert into t values (7, 'same', null)")
    fill(site, "(1, 'new', null), (7, 'same', null), (7, 'same', null)")
    assert "duplicate key: 2 rows with id = 7" in site.failure("DIM")
    assert "duplicate key: 2 rows with id = 7" in site.failure("FACT", *FULL)
    fill(site, "(1, 'new', null), (null, 'x', null), (null, 'y', null)")
    assert "null key: id is null in 2 of its rows" in site.failure("DIM")
    assert stored(site) == [(7, "same", None)]


@only("sqlite", "postgres")
def test_a_duplicate_in_the_table_is_neither_overwritten_nor_looked_up_twice(site):
    site.sql(
        "dw",
        "create table d (sk integer primary key, id integer, a text)",
        "create unique index current_rows on d (id) where a = 'now'",
        "insert into d values (1, 7, 'then'), (2, 7, 'now')",
    )
    lookups = [{"dimension": "DIM", "by": "id", "into": "b"}]
    site.define_model(
        [loaded("DIM", "select id, a from src", "d", surrogate_key="sk")],
        [loaded("FACT", "select id from src", key=[], process="full", lookups=lookups)],
    )
    fill(site, "(7, 'new', null)")
    for name in ("DIM", "FACT"):
        assert "The table d has a duplicate key: 2 rows with id = 7" in site.failure(name)


@only("sqlite", "postgres")
def test_a_full_load_may_read_the_table_that_it_replaces(site):
    site.sql("dw", "insert into t values (1, 'keep', null), (2, 'drop', null)")
    site.define_model(facts=[loaded("FACT", "select * from t where a = 'keep'", process="full")])
    assert site.counts("FACT") == (1, 0, 2)


@pytest.mark.parametrize("numbered", ["integer not null unique", "serial primary key"])
def test_facts_look_up_surrogate_keys_that_no_reload_changes(site, numbered):
    site.sql(
        "dw",
        f"create table d (sk {numbered}, id integer, a text)",
        "create table f (id integer, sk integer, or_unknown integer)",
    )
    lookups = [
        {"dimension": "DIM", "by": "customer", "into": "sk"},
        {"dimension": "DIM", "by": "customer", "into": "or_unknown", "unknown": -1},
    ]
    sales = "select 1 as id, 20 as customer union all select 2, 10"
    site.define_model(
        [loaded("DIM", "select id, a from src", "d", surrogate_key="sk")],
        [loaded("FACT", sales, "f", lookups=lookups)],
    )
    fill(site, "(20, 'first', null)")
    site.counts("DIM")
    assert site.counts("FACT") == (2, 0, 0)
    assert site.sql("dw", "select * from f order by id") == [(1, 1, 1), (2, None, -1)]
    fill(site, "(10, 'late', null), (20, 'renamed', null)")
    assert site.counts("DIM", *FULL) == (1, 1, 0)
    assert site.sql("dw", "select * from d order by sk") == [(1, 20, "renamed"), (2, 10, "late")]
    assert site.counts("FACT") == (0, 1, 0)
    assert site.sql("dw", "select * from f order by id") == [(1, 1, 1), (2, 2, 2)]


def test_awkward_names_a_compound_key_and_bound_text_work_on_the_users_own_table(site):
    site.sql(
        "dw",
        """create table "Order 100%" ("group" text, "Line: No" integer, "a%" text, day date,
           note text default 'own')""",
    )
    query = """select :WHO as "GROUP", id as "Line: No", '5% :off' as "a%",
               '2027-01-31' as day from src order by id; -- the end"""
    site.define_model(
        [loaded("DIM", query, '"Order 100%"', key=["Group", "line: no"])],
        variables=[{"name": "WHO", "default": "x'); drop table t; --"}],
    )
    fill(site, "(1, null, null), (2, null, null)")
    assert site.counts("DIM") == (2, 0, 0)
    assert site.counts("DIM") == (0, 0, 0)
    assert site.counts("DIM", "--var", "WHO=other") == (2, 0, 0)
    rows = site.sql("dw", 'select "group", "a%", note from "Order 100%" order by 1 desc')
    assert rows[0] == ("x'); drop table t; --", "5% :off", "own")


@only("postgres", "postgres-sqlite", "sqlite")
@pytest.mark.parametrize("kind", ["text", "date"])
def test_a_variable_binds_as_it_does_in_a_sql_step(site, kind):
    site.sql("src", "create table days (id integer, day date)")
    site.sql("src", "insert into days values (1, '2027-01-01'), (2, '2027-01-02')")
    site.define_model(
        [loaded("DIM", "select id from days where day = :DAY")],
        variables=[{"name": "DAY", "type": kind, "default": "2027-01-02"}],
    )
    assert site.counts("DIM") == (1, 0, 0)


@only("postgres", "postgres-postgres")
def test_what_a_column_pads_is_no_change_and_what_it_would_round_or_cut_is_an_error(site):
    site.sql(
        "dw",
        "create schema mart",
        """create table mart.v (id bigint, price numeric(6, 2), code char(4), short varchar(3),
           doc json, list integer[], at timestamp(0), ratio real)""",
    )
    query = """select 1 as id, cast(:PRICE as numeric) as price, 'ab' as code, :SHORT as short,
               '{"a": 1}'::json as doc,
               array[1, null] as list, timestamp '2027-01-01 10:00:00.0' as at, 0.1 as ratio"""
    site.define_model(
        [loaded("DIM", query, "MART.V")],
        variables=[{"name": "SHORT", "default": "abc"}, {"name": "PRICE", "default": "1.5"}],
    )
    assert site.counts("DIM") == (1, 0, 0)
    assert site.counts("DIM") == (0, 0, 0)
    assert site.sql("dw", "select price, list from mart.v") == [(Decimal("1.50"), [1, None])]
    assert "column short of mart.v" in site.failure("DIM", "--var", "SHORT=abcd")
    assert "column price of mart.v" in site.failure("DIM", "--var", "PRICE=1.005")


@only("sqlite")
def test_a_change_of_case_is_seen_in_a_column_that_ignores_case(site):
    site.sql("dw", "drop table t", "create table t (id integer, a text collate nocase, b)")
    site.sql("dw", "insert into t values (1, 'ada', null)")
    fill(site, "(1, 'Ada', null)")
    assert site.counts("DIM") == (0, 1, 0)


@only("sqlite", "postgres-sqlite")
@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"query": "select id, a as nick from src"}, "has no column 'nick'; it has id, a, b"),
        ({"query": "select a from src"}, "does not give the key column id"),
        ({"query": "select id, a, b as a from src"}, "two columns named 'a'"),
        ({"table": "absent"}, "The table absent does not exist"),
        ({"surrogate_key": "b"}, "gives the surrogate key b"),
    ],
)
def test_a_query_that_does_not_fit_its_table_is_explained(site, keys, cause):
    site.define_model([loaded("DIM", **keys)])
    assert cause in site.failure("DIM")


@only("sqlite")
def test_a_process_type_that_cannot_be_followed_fails_the_load(site):
    site.define_model(facts=[loaded("FACT", key=[], process="full")])
    assert "Give full or incremental" in site.failure("FACT", "--var", "PROCESS_TYPE=ful")
    assert "can only be full" in site.failure("FACT", "--var", "PROCESS_TYPE=incremental")


@only("postgres")
def test_a_stored_procedure_receives_the_process_type_and_reports_its_counts(site):
    site.sql(
        "dw",
        """create procedure load_it(kind text, inout inserts int = 0, inout updates int = 0)
           language plpgsql as $$ begin
             insert into src (a) values (kind); inserts := 5; updates := 2;
           end $$""",
    )
    site.define_model([{"name": "DIM", "procedure": {"connection": "dw", "name": "LOAD_IT"}}])
    assert site.counts("DIM") == (5, 2, 0)
    site.counts("DIM", *FULL)
    assert site.sql("dw", "select a from src") == [("incremental",), ("full",)]


def test_mariadb_is_a_source_and_runs_procedures_but_is_refused_as_a_target(cli, mariadb):
    site = Site(cli, src=mariadb.new_database(), dw="sqlite:///dw.db")
    site.sql("dw", "create table t (id integer, a numeric, b text)")
    site.sql("src", "create procedure load_it(kind text) select length(kind) as INSERTS")
    wrong = {**loaded("WRONG"), "target": {"connection": "src", "table": "t"}}
    site.define_model(
        [
            loaded("DIM", "select 1 as id, 2.50 as a, date '2027-01-31' as b"),
            {"name": "CALLED", "procedure": {"connection": "src", "name": "load_it"}},
            wrong,
        ]
    )
    assert site.counts("DIM") == (1, 0, 0)
    assert stored(site) == [(1, 2.5, "2027-01-31")]
    assert site.counts("CALLED", *FULL) == (4, 0, 0)
    assert "must be in PostgreSQL or SQLite" in site.failure("WRONG")


VALUES = st.sampled_from([None, "", "a", "A", "a ", "1", "1.0", "\\N", "é\t\n"])
TABLES = st.dictionaries(st.integers(0, 5), st.tuples(VALUES, VALUES), min_size=1)


@only("sqlite", "sqlite-postgres", "postgres-sqlite")
@settings(max_examples=8)
@given(before=TABLES, source=TABLES)
def test_an_incremental_load_is_the_update_of_one_dictionary_by_another(site, before, source):
    def values(table):
        def literal(value):
            return "null" if value is None else f"'{value}'"

        return ", ".join(f"({key}, {literal(a)}, {literal(b)})" for key, (a, b) in table.items())

    site.sql("dw", "delete from t", f"insert into t values {values(before)}")
    fill(site, values(source))
    updates = sum(before.get(key, row) != row for key, row in source.items())
    assert site.counts("DIM") == (len(source.keys() - before.keys()), updates, 0)
    assert stored(site) == sorted((key, *row) for key, row in (before | source).items())


@pytest.mark.parametrize("options", [(), FULL])
@only("sqlite", "sqlite-postgres")
def test_a_lookup_that_finds_no_row_is_rejected_each_time_and_a_limit_sees_it(site, options):
    site.sql("dw", "create table d (sk integer, a text)", "insert into d values (5, 'known')")
    dimension = loaded("DIM", table="d", key="a", surrogate_key="sk")
    lookups = [{"dimension": "DIM", "by": "a", "into": "b", "unknown": -1}]
    site.define_model([dimension], [loaded("FACT", "select id, a from src", lookups=lookups)])
    fill(site, "(1, 'known', null), (2, 'unknown', null), (3, null, null)")
    for _ in range(2):
        site.counts("FACT", *options)
        assert site.sessions("sess_status, nb_err")[-1] == ("M", 1)
    assert site.counts("FACT") == (0, 0, 0)
    assert [row[2] for row in stored(site)] == ["5", "-1", "-1"]
    limited = loaded("FACT", "select id, a from src", lookups=lookups, max_errors=1)
    site.define_model([dimension], [limited])
    fill(site, "(4, 'x', null), (5, 'y', null)")
    assert "2 rows were rejected, and 1 are allowed" in site.failure("FACT", *options)
    assert len(stored(site)) == 3
