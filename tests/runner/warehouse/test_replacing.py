"""No load wipes stored rows unless the user asked for just that."""

import pytest

from tests.support.warehouse import Site, new_database

FULL = ("--var", "PROCESS_TYPE=full")
ALLOWED = ("--var", "ALLOW_SHRINK=true")
ROWS = """with recursive n(i) as (select 1 union all select i + 1 from n where i < {})
          select i, 'IT01' as entity, null as day from n"""
SINCE = {"name": "SINCE", "type": "number", "connection": "dw", "refresh": "select max(id) from t"}
RECENT = "select * from s where id > :SINCE"


@pytest.fixture
def site(request, cli):
    *source, target = getattr(request, "param", "sqlite").split("-")
    dw = new_database(request, target, "dw")
    site = Site(cli, src=new_database(request, source[0], "src") if source else dw, dw=dw)
    site.sql("src", "create table s (id integer, entity varchar(9), day date)")
    site.sql("dw", "create table t (id integer, entity varchar(9), day date)")
    return site


def on(*routes):
    return pytest.mark.parametrize("site", routes, indirect=True)


def fact(site, query="select * from s", sections=None, **keys):
    source, target = {"connection": "src", "query": query}, {"connection": "dw", "table": "t"}
    loaded = {"name": "LOAD", "source": source, "target": target, "process": "full", **keys}
    site.define_model(facts=[loaded], **sections or {})


def copy(site, query="select * from s", sections=None, **keys):
    step = {"copy": {"connection": "src", "query": query}, "replace": True, **keys}
    steps = [{"into": {"connection": "dw", "table": "t"}, **step}]
    site.define({"scenarios": [{"name": "LOAD", "steps": steps}], **(sections or {})})


def fill(site, rows):
    site.sql("src", "delete from s", f"insert into s {ROWS.format(rows)} where i <= {rows}")


def ids(site):
    return [id_ for (id_,) in site.sql("dw", "select id from t order by id")]


@pytest.mark.parametrize("define", [fact, lambda site: copy(site, allow_shrink=False)])
def test_emptying_a_table_or_halving_a_large_one_needs_consent(site, define):
    define(site)
    assert site.counts("LOAD") == (0, 0, 0)
    for rows in (100, 1, 202, 101):
        fill(site, rows)
        assert site.counts("LOAD")[0] == rows
    fill(site, 50)
    assert "lose over half of t: it has 101 rows, and the source gave 50" in site.failure("LOAD")
    fill(site, 0)
    assert "would empty t" in site.failure("LOAD")
    assert "would empty t" in site.failure("LOAD", "--var", "ALLOW_SHRINK=false")
    assert "Give true or false" in site.failure("LOAD", "--var", "ALLOW_SHRINK=maybe")
    assert len(ids(site)) == 101
    assert site.counts("LOAD", *ALLOWED) == (0, 0, 101)


@pytest.mark.parametrize("define", [copy, lambda site: fact(site, allow_shrink=True)])
def test_the_definition_can_allow_it_and_a_copy_does_by_default(site, define):
    define(site)
    site.sql("dw", "insert into t (id) values (1)")
    assert site.counts("LOAD") == (0, 0, 1)


@on("sqlite", "postgres", "sqlite-postgres")
def test_a_load_for_each_entity_replaces_only_its_own_slice(site):
    sections = {
        "variables": [{"name": "DAY", "type": "date", "default": "2027-01-01"}],
        "entities": {"GROUP": ["IT01", "DE01"]},
        "domains": {"ALL": ["LOAD"]},
        "processes": [
            {
                "name": "CLOSE",
                "records": [
                    {"sorting": 1, "action": "include", "entity": "GROUP", "domain": "ALL"}
                ],
            }
        ],
    }
    each = ("--process", "CLOSE", "--entity", "GROUP")
    query = "select * from s where entity = :ENTITY and day = :DAY"
    site.sql("src", "insert into s values (1, 'IT01', '2027-01-01'), (2, 'DE01', '2027-01-01')")
    site.sql("dw", "insert into t values (8, 'IT01', '2026-12-31'), (9, 'IT01', '2027-01-01')")
    for keys in ({}, {"slice": {"day": "DAY"}}):
        fact(site, query, sections, **keys)
        assert "slice: {entity: ENTITY}" in site.failure("LOAD", *each)
        assert ids(site) == [8, 9]
    fact(site, query, sections, slice={"Entity": "ENTITY", "day": "DAY"})
    for _ in range(2):
        assert site.cli("run", "LOAD", *each).status == 0
        assert ids(site) == [1, 2, 8]
    site.sql("src", "delete from s where entity = 'DE01'")
    assert "would empty t where Entity = DE01 and day = 2027-01-01" in site.failure("LOAD", *each)
    fact(site, "select * from s", sections, slice={})
    assert site.cli("run", "LOAD", *each).status == 0
    assert ids(site) == [1]


@on("sqlite", "postgres", "mariadb")
def test_a_copy_replaces_a_slice_and_refuses_rows_outside_it(site):
    sections = {"variables": [{"name": "DAY", "default": "2027-01-02"}]}
    site.sql("src", "insert into s values (1, null, '2027-01-01'), (2, null, '2027-01-02')")
    site.sql("dw", "insert into t values (8, null, '2027-01-01'), (9, null, '2027-01-02')")
    copy(site, "select * from s", sections, slice={"day": "DAY"})
    assert "1 of the query's rows are outside the slice day = 2027-01-02" in site.failure("LOAD")
    copy(site, "select * from s where day = :DAY", sections, slice={"day": "DAY"})
    assert site.counts("LOAD") == (1, 0, 1)
    assert ids(site) == [2, 8]


@pytest.mark.parametrize(
    ("define", "keys", "message"),
    [
        (fact, {"slice": {"entity": "ENTTY"}}, "Did you mean 'ENTITY'?"),
        (fact, {"slice": {"day": "run.dai"}}, "Did you mean 'day'?"),
        (fact, {"slice": {"day": "a.b"}}, "unknown variable 'a.b'"),
        (copy, {"slice": {"entity": "ENTITY"}, "replace": False}, "go with `replace: true`"),
    ],
)
def test_a_mistake_in_a_slice_is_found_by_check(site, define, keys, message):
    define(site, **keys)
    outcome = site.cli("check")
    assert outcome.status == 2 and message in outcome.err


def test_a_job_refreshes_its_watermark_and_a_full_load_loses_nothing_to_it(site):
    def with_watermark(**keys):
        fact(site, RECENT, {"variables": [SINCE | keys]}, key="id", process="incremental")

    with_watermark()
    fill(site, 2)
    assert site.cli("create-job", "RETAIL", "--name", "JOB", "--yes").status == 0
    assert "The watermark SINCE is null" in site.failure("JOB")
    with_watermark(default=0)
    assert site.counts("JOB") == (2, 0, 0)
    site.sql("src", "update s set entity = 'unread'", "insert into s (id) values (3)")
    assert site.counts("JOB") == (1, 0, 0)
    site.sql("src", "insert into s (id) values (4), (5), (6), (7)")
    assert "watermark SINCE, so a full load would lose 3 of the 3" in site.failure("JOB", *FULL)
    assert ids(site) == [1, 2, 3]


def test_a_query_that_provides_for_a_null_watermark_gets_it(site):
    query = "select * from s where :SINCE is null or id > :SINCE"
    fact(site, query, {"variables": [SINCE]}, key="id", process="incremental")
    fill(site, 2)
    site.cli("create-job", "RETAIL", "--name", "JOB", "--yes")
    assert site.counts("JOB") == (2, 0, 0)


@on("sqlite-mariadb")
@pytest.mark.parametrize("engine", ["MyISAM", "Aria", "MEMORY"])
def test_a_table_that_cannot_roll_back_is_refused(site, engine):
    site.sql("dw", f"alter table t engine = {engine}", "insert into t (id) values (9)")
    fill(site, 1)
    for replace in (True, False):
        copy(site, replace=replace)
        assert f"stored by {engine}, which cannot roll back" in site.failure("LOAD")
    site.sql("dw", "rename table t to base", "create view t as select * from base")
    copy(site)
    assert "t is a view" in site.failure("LOAD")
    assert ids(site) == [9]


@on("sqlite", "sqlite-postgres")
@pytest.mark.parametrize("define", [fact, copy])
def test_a_column_that_has_left_select_star_does_not_become_null(site, define):
    site.sql("dw", "alter table t add unused text", "alter table t add own text default 'x'")
    define(site)
    fill(site, 1)
    site.counts("LOAD")
    site.counts("LOAD")
    site.sql("src", "alter table s drop column entity")
    assert "The column entity of t was filled by the last load" in site.failure("LOAD")
    define(site, "select s.* from s")
    assert "The column entity of t holds values" in site.failure("LOAD")
    define(site, "select id, id * 2 as unused from (select * from s) inner_rows")
    assert site.counts("LOAD") == (1, 0, 1)


@pytest.mark.parametrize("define", [fact, copy])
def test_a_dropped_column_is_noticed_in_a_table_that_was_emptied_first(site, define):
    define(site)
    fill(site, 1)
    site.counts("LOAD")
    site.sql("dw", "delete from t")
    site.sql("src", "alter table s drop column entity")
    assert "The column entity of t was filled by the last load" in site.failure("LOAD")
    site.sql("dw", "alter table t drop column entity")
    assert site.counts("LOAD") == (1, 0, 0)


def test_select_star_leaves_alone_a_column_that_something_else_fills(site):
    site.sql("dw", "alter table t add note text", "insert into t (id, note) values (1, 'mine')")
    fill(site, 2)
    fact(site, process="incremental", key=["id"])
    assert site.counts("LOAD") == (1, 1, 0)
    assert site.counts("LOAD") == (0, 0, 0)
    assert site.counts("LOAD", *FULL) == (2, 0, 2)


@pytest.mark.parametrize("target", ["dw", "source"])
def test_entities_that_share_a_data_source_do_not_replace_each_other(site, target):
    site.sql("src", "insert into s (id, entity) values (1, 'IT01'), (2, 'DE01')")
    site.sql("dw", "alter table t add origin text")
    keys = {"target": {"connection": target, "table": "t"}}
    keys |= {"slice": {"origin": "SOURCE"}} if target == "dw" else {}
    query = "select id, entity, :SOURCE as origin from s"
    fact(site, query, **keys)
    assert site.counts("LOAD", "--var", "ENTITY=IT01", "--source", "src") == (2, 0, 0)
    fact(site, f"{query} where entity = :ENTITY", **keys)
    cause = site.failure("LOAD", "--var", "ENTITY=DE01", "--source", "src")
    assert "slice: {entity: ENTITY}" in cause
    assert ids(site) == [1, 2]
