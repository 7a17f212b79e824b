"""What MariaDB commits by itself in the middle of a step, and what it does not."""

import pytest

from tests.support.warehouse import Site


@pytest.fixture
def site(cli, mariadb):
    site = Site(cli, dw=mariadb.new_database())
    site.sql("dw", "create table t (id integer)")
    return site


def define(site, sql):
    site.define({"scenarios": [{"name": "LOAD", "steps": [{"connection": "dw", "sql": sql}]}]})


@pytest.mark.parametrize(
    "script",
    [
        "insert into t values (1); optimize table t",
        "insert into t values (1); check table t",
        "insert into t values (1); flush tables",
        "lock tables t write; insert into t values (1); unlock tables",
    ],
)
def test_a_restart_does_not_repeat_what_a_later_statement_has_committed(site, script):
    define(site, f"{script}; insert into mended values (1)")
    site.failure("LOAD")
    site.sql("dw", "create table mended (id integer)")
    assert site.cli("restart", 1).status == 0
    assert site.sql("dw", "select id from t") == [(1,)]


def test_a_temporary_table_does_not_commit_the_delete_before_it(site):
    site.sql("dw", "insert into t values (1)")
    define(site, "delete from t; create temporary table n select 2 a; insert t select b from n")
    site.failure("LOAD")
    assert site.sql("dw", "select id from t") == [(1,)]
