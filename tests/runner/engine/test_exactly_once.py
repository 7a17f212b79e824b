"""Random plans, whose every statement inserts a marked row, under stops, kills and restarts.

Each row must be there at most once at any time, and exactly once when the plan is done. Left out
is only what asks for a repeat: `restart: all`, and a new session or a whole step that would go
over committed work. LOADWATCH_LONG_TESTS=1 tries many more seeds.
"""

import os
import re
from collections import Counter
from random import Random

import pytest
import yaml

from tests.runner.killing import stopped_at

SEEDS = range(400 if os.environ.get("LOADWATCH_LONG_TESTS") else 8)
DOUBT = re.compile(r"step (\w+) of session \w+ \((\d+)\)(?:, from its task (\d+))?")
REFUSALS = ("has been replaced", "Only what has ended in error", "no plan instance or session")


class RandomPlan:
    def __init__(self, random):
        self.random, self.scenarios, self.marks = random, [], []
        plan = {
            "name": "P",
            "log_sessions": random.choice(["always", "error", "never"]),
            "log_steps": random.choice(["by_scenario", "errors", "never"]),
            "log_level": random.choice([0, 1, 5, 5]),
            "root": {"serial": [self.plan_step(depth=2) for _ in range(random.randint(1, 2))]},
        }
        self.text = yaml.safe_dump({"scenarios": self.scenarios, "plans": [plan]})

    def plan_step(self, depth):
        kind = self.random.choice(["run", "run", "serial", "parallel", "case"]) if depth else "run"
        if kind == "run":
            restart = self.random.choice([None, None, "new_session", "failed_step", "failed_task"])
            return {"run": self.scenario(restart, may_fail=True), "restart": restart}
        children = [self.plan_step(depth - 1) for _ in range(self.random.randint(1, 2))]
        return {"case": "N", "else": children} if kind == "case" else {kind: children}

    def scenario(self, restart, may_fail):
        """After a failure, a new session starts from the top. So there only a first step fails."""
        count = 1 if restart == "new_session" else self.random.randint(1, 3)
        resumes = restart in ("failed_step", "failed_task")
        steps = [self.step(restart, may_fail and (resumes or not n)) for n in range(count)]
        self.scenarios.append({"name": f"S{len(self.scenarios)}", "steps": steps})
        return self.scenarios[-1]["name"]

    def step(self, restart, may_fail):
        is_one_commit = restart in ("new_session", "failed_step")
        if self.random.random() < 0.2:
            return {"call": self.scenario("new_session" if is_one_commit else restart, may_fail)}
        name = f"m{len(self.marks)}"
        marks = [f"{name}.{task}" for task in range(1, self.random.randint(2, 3))]
        self.marks += marks
        # The table is missing until the test calls `mend`.
        table = "(select count(*) from mended)" if may_fail and self.random.random() < 0.2 else "0"
        return {
            "name": name,
            "connection": "dw",
            "transaction": is_one_commit or self.random.random() < 0.5,
            "sql": ";".join(
                f"insert into trace select '{m}', null from (select {table})" for m in marks
            ),
        }


def answer_doubts(project, number):
    """Looks at the data, as the refusal asks. Gives the arguments for the next restart."""
    refusal = project.cli("restart", number, "--preview", "--json")
    if refusal.status or not any(action["in_doubt"] for action in refusal.json):
        return ["restart", number]
    before, refusal = project.trace, project.cli("restart", number)
    assert (refusal.status, project.trace) == (2, before)
    doubts = DOUBT.findall(refusal.err)
    if not doubts:
        assert any(words in refusal.err for words in REFUSALS), refusal.err
        return ["restart", number]
    step, session, task = doubts[0]
    decision = "committed" if f"{step}.{task or 1}" in before else "repeat"
    return ["restart", number if len(doubts) == 1 else session, "--in-doubt", decision]


@pytest.mark.parametrize("seed", SEEDS)
def test_each_row_is_inserted_exactly_once(project, seed):
    random = Random(seed)
    plan = RandomPlan(random)
    project.write(plan.text)

    def disturbed(*arguments):
        how = random.choice(["kill", "kill", "stop", "stop now"])
        point = random.randint(4, 12 + 4 * len(plan.marks))
        stopped_at(point, how, project.folder, *arguments, "--json")
        assert max(Counter(project.trace).values(), default=1) == 1, (how, point, arguments)

    def is_done():
        return project.cli("show", 1, "--json").json["status"] == "D"

    project.cli("sessions")  # Creates the journal.
    while not project.journal("select 1 from snp_lp_inst"):
        disturbed("run", "P")
    mended_in = random.randint(0, 3)
    for turn in range(4):
        if turn == mended_in:
            project.mend()
        project.cli("sessions")  # Ends what a killed process left.
        failed = project.column("select sess_no from snp_session where sess_status = 'E'")
        if failed or not is_done():
            number = random.choice(failed) if failed and random.random() < 0.5 else 1
            disturbed(*answer_doubts(project, number))
    for _ in plan.marks:
        if not is_done():
            outcome = project.cli(*answer_doubts(project, 1))
            assert outcome.status == 0, outcome.err
    if not is_done():
        assert project.cli("restart", 1).status == 0
    for number in project.column("select sess_no from snp_session where sess_status = 'E'"):
        assert project.cli("restart", number).status == 2
    assert sorted(project.trace) == sorted(plan.marks)
