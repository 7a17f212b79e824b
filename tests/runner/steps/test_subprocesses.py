"""What command and Python steps can ask of their session."""

import pytest
import sqlalchemy as sa

from tests.support.servers import wait_for

WORK = """
import os, sys
from sqlalchemy import text

def load(db, fail=False, **reported):
    db.execute(text("insert into trace values ('python', null)"))
    assert sys.stdin.read() == ""
    if fail:
        raise RuntimeError("It broke")
    return {"inserts": 1, **reported}

def die(db):
    load(db)
    db.close = lambda: os._exit(9)

def close(db):
    with db:
        return load(db)

def catch(db):
    load(db)
    try:
        db.execute(text("select * from missing"))
    except Exception:
        pass

def sleep(db):
    db.execute(text(f"select {'pg_' * (db.dialect.name == 'postgresql')}sleep(597)"))
"""
CALL = "python: 'work:load', connections: {db: dw}"


@pytest.fixture(autouse=True)
def work(project):
    project.write(WORK, "work.py")


def test_a_command_sets_the_variables_that_its_step_lists(project):
    long = "x" * 3000 + " = é"
    project.scenario(
        f"command: [echo, '::loadwatch set V={long}'], sets: V", "call: A, with: {V: V}"
    )
    assert (project.run("S").letter, project.trace) == ("D", [f"A={long}"])


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("V=1", "`sets` does not list"),
        ("N=many", "N takes a number"),
        ("N=" + "9" * 70_000, "over 64000"),
    ],
    ids=["unlisted", "wrong type", "too long"],
)
def test_a_value_that_cannot_be_set_fails_the_step(project, line, cause):
    project.scenario(f"command: [echo, '::loadwatch set {line}'], sets: N")
    assert cause in project.run("S").err


def test_a_function_gets_a_connection_that_is_committed_and_sets_variables(project):
    project.scenario(
        CALL + """, with: {variables: "{'V': 'two\\\\nlines'}"}""", "call: A, with: {V: V}"
    )
    assert (project.run("S").letter, project.trace) == ("D", ["python", "A=two\nlines"])
    assert project.counts[0] == (1, 0, 0, 0)


@pytest.mark.parametrize(
    "keys",
    [
        "with: {fail: 'true'}",
        "with: {errors: 1}, max_errors: 0",
        """with: {variables: "{'N': 'many'}"}""",
    ],
)
def test_a_function_whose_step_fails_commits_nothing(project, keys):
    project.scenario(f"{CALL}, {keys}")
    run = project.run("S")
    assert (run.letter, "in doubt" in run.err, project.trace) == ("E", False, [])
    assert project.counts == [(0, 0, 0, 0)]


@pytest.mark.parametrize("name", ["S", "CALLER"])
def test_a_function_that_dies_as_it_commits_is_in_doubt_and_is_not_retried(project, name):
    project.write("scenarios: [{name: CALLER, steps: [{call: S, retries: 1}]}]")
    project.scenario("python: 'work:die', connections: {db: dw}, retries: 1")
    run = project.run(name)
    assert "In doubt" in project.cli("restart", run.id).err
    assert (project.restart(run, "--in-doubt", "committed").letter, project.trace) == (
        "D",
        ["python"],
    )


@pytest.mark.parametrize("server", ["postgres", "mariadb"])
def test_a_function_commits_rolls_back_and_is_in_doubt_on_a_server_too(project, request, server):
    url = request.getfixturevalue(server).new_database()
    project.configure(connections={"dw": url})
    engine = sa.create_engine(url, poolclass=sa.NullPool, isolation_level="AUTOCOMMIT")
    with engine.connect() as dw:
        dw.exec_driver_sql("create table trace (name text, value text)")
        for step, letter, rows in (
            (CALL, "D", 1),
            (f"{CALL}, with: {{fail: 'true'}}", "E", 1),
            ("python: 'work:die', connections: {db: dw}", "E", 2),
        ):
            project.scenario(step)
            run = project.run("S")
            assert (run.letter, dw.scalar(sa.text("select count(*) from trace"))) == (letter, rows)
    assert "In doubt" in project.cli("restart", run.id).err


@pytest.mark.parametrize(("function", "cause"), [("close", "It closed"), ("catch", "It caught")])
def test_a_function_whose_work_was_undone_does_not_succeed(project, postgres, function, cause):
    project.configure(connections={"dw": postgres.new_database()})
    create = "connection: dw, sql: 'create table trace (name text, value text)'"
    project.scenario(create, f"python: 'work:{function}', connections: {{db: dw}}")
    run = project.run("S")
    assert (run.letter, cause in run.err, "in doubt" in run.err) == ("E", True, False)


@pytest.mark.parametrize(
    ("server", "statements"),
    [
        ("postgres", "select query from pg_stat_activity"),
        ("mariadb", "select info from information_schema.processlist"),
    ],
)
def test_a_stop_ends_the_statement_of_a_function(project, request, server, statements):
    url = request.getfixturevalue(server).new_database()
    project.configure(connections={"dw": url})
    project.scenario("python: 'work:sleep', connections: {db: dw}")
    with sa.create_engine(url, poolclass=sa.NullPool, isolation_level="AUTOCOMMIT").connect() as dw:

        def is_sleeping():
            return any("sleep(597)" in (its or "") for its in dw.scalars(sa.text(statements)))

        run = project.start("S")
        wait_for(is_sleeping)
        project.cli("stop", run.id, "--now")
        assert (run.result().status, is_sleeping()) == ("E", False)


def test_an_unknown_connection_is_found_before_anything_runs(project):
    project.scenario("python: 'work:load', connections: {db: wd}")
    assert "unknown connection 'wd'" in project.cli("run", "S").err
