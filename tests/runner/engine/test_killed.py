"""kill -9 at every point of a plan. LOADWATCH_LONG_TESTS=1 leaves none out."""

import itertools
import os
import re

import pytest

from tests.runner.killing import killed_at

IS_LONG = bool(os.environ.get("LOADWATCH_LONG_TESTS"))

# No step is idempotent, so any repeat shows. Each is named after the last row that it writes.
EXACT = """
scenarios:
  - name: S
    steps:
      - name: two
        connection: dw
        sql: insert into trace values ('one', :V); insert into trace values ('two', :V)
      - {set: {V: '"set"'}}
      - {call: CHILD, with: {V: V}}
  - name: CHILD
    steps: [{name: child, connection: dw, sql: "insert into trace values ('child', :V)"}]
  - name: LAST
    steps: [{name: last, connection: dw, sql: "insert into trace values ('last', :TRACED)"}]
plans:
  - name: P
    root:
      serial:
        - parallel: [{run: S, restart: failed_task}]
        - case: TRACED
          refresh: TRACED
          when: [{is: "= 3", then: [{run: LAST, restart: failed_step}]}]
"""
UNBROKEN = ["one", "two", "child=set", "last=3"]


def points(stride):
    return itertools.count(0, 1 if IS_LONG else stride)


def started_instance(project, before):
    runs = project.cli("sessions", "--plans", "--json").json
    return runs[0] if len(runs) > before else None


@pytest.mark.timeout(900)
@pytest.mark.parametrize(("journal", "stride"), [("project", 3), ("on_postgres", 13)])
def test_after_a_kill_at_any_point_a_restart_does_each_step_exactly_once(request, journal, stride):
    project, doubts = request.getfixturevalue(journal), set()
    project.write(EXACT)
    project.run()
    for point in points(stride):
        project.dw("delete from trace")
        before = len(project.journal("select 1 from snp_lpi_run"))
        if not killed_at(point, project.folder, "run", "P", "--json"):
            break
        run = started_instance(project, before)
        if run is None:
            assert project.trace == []
            continue
        assert "R" not in project.column("select sess_status from snp_session")
        if run["status"] == "E":
            at_death = project.trace
            outcome = project.cli("restart", run["id"])
            if step := re.match(r"In doubt: step (\w+)", outcome.err):
                assert (outcome.status, project.trace) == (2, at_death)
                is_there = any(row.startswith(step[1]) for row in at_death)
                doubts.add(decision := "committed" if is_there else "repeat")
                outcome = project.cli("restart", run["id"], "--in-doubt", decision)
            assert outcome.status == 0, f"point {point}: {outcome.err}"
        assert project.trace == UNBROKEN, f"point {point}"
        inserted = f"select sum(nb_ins) from snp_session where lw_root = {run['id']}"
        assert project.column(inserted) == [4], f"point {point}"
    assert point > 40
    assert journal == "on_postgres" or doubts == {"committed", "repeat"}


@pytest.mark.timeout(900)
def test_idempotent_steps_give_the_same_data_when_the_restart_is_killed_too(project):
    project.write("""
        scenarios:
          - {name: EMPTY, steps: [{connection: dw, sql: delete from trace}]}
          - name: PUT
            steps:
              - connection: dw
                transaction: false
                sql: "delete from trace where name = :V; insert into trace values (:V, null)"
    """)
    puts = "{parallel: [{run: PUT, variables: {V: x}}, {run: PUT, variables: {V: y}}]}"
    project.plan(
        f"{{restart: all, serial: [{{run: EMPTY}}, {{run: A}}]}}, {puts},"
        "{run: FAIL, exception: X, exception_behavior: ignore}",
        exceptions="{X: [{run: PUT, variables: {V: z}}]}",
        log_sessions="error",
    )
    project.run()
    for point in points(19):
        before = len(project.journal("select 1 from snp_lpi_run"))
        project.dw("insert into trace values ('stale', null)")
        if not killed_at(point, project.folder, "run", "P", "--json"):
            break
        if run := started_instance(project, before):
            restart = ["restart", run["id"], "--in-doubt", "repeat", "--json"]
            killed_at(point // 2, project.folder, *restart)
            project.cli(*restart)
            assert project.cli("show", run["id"], "--json").json["status"] == "D"
            assert sorted(project.trace) == ["A", "x", "y", "z"], f"point {point}"
    assert point > 40


def test_no_kill_leaves_a_called_session_that_its_caller_does_not_know_of(project):
    project.scenario("call: A")
    project.run("A")
    for point in itertools.count(4):
        project.dw("delete from trace")
        assert killed_at(point, project.folder, "run", "S", "--json")
        child, *_ = project.cli("sessions", "--json").json
        if child["parent"]:  # The first point at which it exists.
            break
    assert project.cli("restart", child["id"]).status == 0
    assert (project.cli("restart", child["parent"]).status, project.trace) == (0, ["A"])
