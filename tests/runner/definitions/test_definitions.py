"""Mistakes in definitions are found before anything runs, each with its file and line."""

import pytest

from monitor.common.errors import InvalidFiles
from monitor.runner.definitions.loader import load_catalog


def step(text):
    return f"scenarios:\n- name: S\n  steps:\n  - {{name: One, set: {{N: 1}}}}\n  - {{{text}}}"


def plan_step(text):
    return f"plans:\n  - name: P\n    root:\n      serial:\n        - {{{text}}}"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (step("call: FLAKEY"), "unknown scenario 'FLAKEY'. Did you mean 'FLAKY'?"),
        (step("call: A, version: 002"), "no version '002'"),
        (step("call: A, with: {W: 1}"), "unknown variable 'W'"),
        (step("connection: wd, sql: select 1"), "unknown connection 'wd'"),
        (step("connection: dw, sql: 'select :TRACD'"), "Did you mean 'TRACED'?"),
        (step("connection: dw, sql: 'select :run.date'"), "run has no 'date'"),
        (step('connection: dw, sql: "select \'a"'), "is never closed"),
        (step("connection: dw, sql: 'select 1; commit; select 2'"), "COMMIT stands in the middle"),
        (step("connection: dw, sql: vacuum"), "Add `transaction: false`"),
        (step("connection: dw, sql_file: none.sql"), "cannot read"),
        (step("sql: select 1"), "'connection' is missing"),
        (step("refresh: V"), "has no `refresh` query"),
        (step("evaluate: M > 0"), "unknown name 'M'"),
        (step("set: {V: 2027-12-31}"), "Put a date in 'quotes'"),
        (step("evaluate: N = 0"), "to compare, write =="),
        (step("evaluate: steps.Oen.inserts"), "Did you mean 'One'?"),
        (step("evaluate: steps.One.insert"), "Did you mean 'inserts'?"),
        (step("evaluate: N > 0, if_false: Once"), "no step 'Once' to go to. Did you mean 'One'?"),
        (step("raise: '{{ session.number }}'"), "session has no 'number'"),
        (step("raise: x, retry: 2"), "unknown key 'retry'. Did you mean 'retries'?"),
        (step("raise: x, call: A"), "exactly one of these keys"),
        (step("command: ls -l"), "expected a list"),
        (step("mail: {to: a@example.com, subject: x}"), "needs the `smtp` section"),
        (step("mail: {to: nobody, subject: x}"), "is not a mail address"),
        (step("python: load.py"), "Write module:function"),
        (plan_step("run: NOPE"), "unknown scenario 'NOPE'"),
        (plan_step("run: P"), "It is a plan, which a step cannot run"),
        (plan_step("serial: [], restart: new_session"), "belongs on a run step. A serial step"),
        (plan_step("parallel: [], restart: failure"), "Did you mean 'failed'?"),
        (plan_step("run: A, restart: all"), "Did you mean 'new_session'?"),
        (plan_step("case: N, restart: all"), "a case has no `restart`"),
        (plan_step("case: N, when: [{is: '= many'}]"), "N takes a number"),
        (plan_step("case: N, when: [{is: '5'}]"), "is not a comparison"),
        (plan_step("case: N, when: [{is: '= 5', timeout: 1s}]"), "unknown key 'timeout'"),
        (plan_step("run: A, exception: X"), "unknown exception 'X'"),
        (plan_step("run: A, priority: 101"), "less than or equal to 100"),
        (plan_step("run: A, variables: {N: x}"), "N takes a number"),
        (plan_step("run: A, timeout: 5"), "is not a duration"),
    ],
)
def test_a_mistake_is_named_at_its_line(project, text, words):
    project.write(text)
    with pytest.raises(InvalidFiles) as refusal:
        load_catalog(project.config)
    [problem] = refusal.value.problems
    assert (problem.file.name, problem.line) == ("test.yaml", 5)
    assert words in problem.text


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("scenarios: [{name: A, steps: [{raise: x}]}]", "'A' is already defined at"),
        ("scenarios: [{name: X, steps: [{call: Y}]}, {name: Y, steps: [{call: X}]}]", "never end"),
        (step("name: One, raise: x"), "two steps are named 'One'"),
        ("variables: [{name: D, type: date, default: 31.01.2027}]", "D takes a date"),
        ("variables: [{name: session}]", "a meaning of its own"),
        ("plans: [{name: P, root: {parallel: []}}]", "the root is always a serial step"),
        ("plans: [{name: P, root: {serial: []}, schedule: '61 * * * *'}]", "not a cron time"),
        (
            "plans: [{name: P, root: {serial: []}, exceptions: {X: [{run: A, exception: X}]}}]",
            "no exception handling of its own",
        ),
        (
            "variables: [{name: K, secret: yes}]\n" + plan_step("run: A, variables: {K: x}"),
            "K is secret",
        ),
    ],
)
def test_definitions_that_do_not_fit_together_are_refused(project, text, words):
    project.write(text)
    with pytest.raises(InvalidFiles, match=words):
        load_catalog(project.config)


def test_a_run_checks_all_that_it_uses_first_and_nothing_else(project):
    project.scenario("connection: wd, sql: select 1")
    project.plan("{run: A}, {run: S}")
    refused = project.cli("run", "P", "--json")
    assert (refused.status, refused.out, project.trace) == (2, "", [])
    assert "scenario.yaml:1: S: unknown connection" in refused.err
    assert project.run("A").letter == "D"


def test_every_yaml_file_below_the_folder_is_read_but_no_hidden_one(project):
    (project.plans / "deep").mkdir()
    (project.plans / "deep" / "up").symlink_to(project.plans)
    project.write("scenarios: [{name: S, steps: [{call: A}]}]", "deep/more.YML")
    project.write("", "empty.yaml")
    project.write("]", ".#editor.yaml")
    assert project.run("S").letter == "D"
