import pytest
import sqlalchemy as sa
from hypothesis import given
from hypothesis import strategies as st

from monitor.runner.connections import execute
from monitor.runner.sqltext import parse, parse_one


@pytest.mark.parametrize(
    ("dialect", "statements", "between"),
    [
        ("sqlite", ['select [a;b], `c;`, "d;"', "select 'back\\'"], ";"),
        ("postgresql", ["select $$;$$, $a$ $$; $a$", "select /* /* ; */ ; */ x[1:n]"], ";"),
        ("postgresql", ["create function f() begin atomic select 1; end", "select 1"], ";"),
        ("postgresql", ["create rule r as on insert to t do (select 1; select 2)", "table t"], ";"),
        ("mariadb", ["select 'it\\'s;' # ; '\n, 1", "set @a := 1"], ";"),
        ("mysql", ["create procedure p() begin if a then b; end if; c; end", "call p()"], ";"),
        ("oracle", ["select q'[it's; ]' from dual", "select 1 from dual"], ";\n"),
        ("oracle", ["begin a := 1; b; end;", "create trigger t begin :new.x := 1; end;"], "\n/\n"),
        ("mssql", ["declare @a int; select @a;", "select [a;b]"], "\nGO\n"),
    ],
)
def test_a_script_is_split_only_where_its_dialect_ends_a_statement(dialect, statements, between):
    parsed = parse(between.join(statements) + between + "\n-- The end", dialect)
    assert [statement.text for statement in parsed] == statements
    assert not any(statement.binds for statement in parsed)


@given(
    st.lists(st.text("';:-/*%?\\$(s)aV \n", max_size=12), min_size=1, max_size=3), st.integers(0, 9)
)
def test_any_literal_and_any_value_reach_the_database_unchanged(literals, value):
    quoted = ["'" + literal.replace("'", "''") + "'" for literal in literals]
    script = ";".join(f"select {text}, /* ':V; */ :V -- :W;\n" for text in quoted)
    with sa.create_engine("sqlite://", poolclass=sa.NullPool).connect() as connection:
        rows = [execute(connection, s, lambda _: value).one() for s in parse(script, "sqlite")]
    assert rows == [(literal, value) for literal in literals]


def test_a_statement_can_become_a_clause():
    clause = parse_one("select ':x', :V", "sqlite").clause({"V": 1}.get)
    with sa.create_engine("sqlite://", poolclass=sa.NullPool).connect() as connection:
        assert connection.execute(clause).one() == (":x", 1)


@given(
    st.text("'\";:$/*-\n()aeq[ \\#"), st.sampled_from(["postgresql", "mysql", "oracle", "mssql"])
)
def test_any_text_gives_statements_out_of_it_or_a_message(script, dialect):
    try:
        statements = parse(script, dialect)
    except ValueError as error:
        assert "never closed" in str(error) or "no SQL statement" in str(error)
    else:
        assert all(statement.text in script for statement in statements)


@pytest.mark.parametrize("control", ["abort", "commit and chain", "rollback work and no chain"])
def test_a_script_cannot_end_its_steps_transaction_behind_the_journals_back(control):
    with pytest.raises(ValueError, match="a step commits by itself"):
        parse(f"insert into t values (1); {control}; select 1", "postgresql")
