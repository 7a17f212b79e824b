"""A restart of one of `run-process`'s runs goes on with the rest of its entity's work."""

import pytest

PROCESS = """
entities: {GROUP: [IT, FR]}
jobs: [P]
routines: [A, FLAKY, B]
processes:
  - name: MONTHLY
    records:
      - {sorting: 1, action: include, entity: GROUP, all_routines: true}
      - {sorting: 2, action: include, entity: GROUP, all_jobs: true}
"""


@pytest.fixture
def failed(project):
    """The ids of FLAKY for each entity. Its cause is fixed, and the trace is empty."""
    project.write(PROCESS)
    project.plan("{run: C}")
    outcome = project.cli("run-process", "MONTHLY", "--entity", "GROUP", "--var", "V=1", "--json")
    project.mend()
    project.dw("delete from trace")
    return {run["entity"]: run["id"] for run in outcome.json["runs"] if run["status"] == "E"}


def test_the_rest_runs_once_for_that_entity_alone(project, failed):
    preview = project.cli("restart", failed["IT"], "--preview", "--json").json
    assert [action["name"] for action in preview] == ["FLAKY", "B", "P"]
    outcome = project.cli("restart", failed["IT"], "--json").json
    assert (outcome["id"], outcome["status"]) == (failed["IT"], "D")
    assert [run["entity"] for run in outcome["runs"]] == ["IT"] * 3
    assert project.trace == ["last=1", "B=1", "C=1"]
    assert project.cli("restart", failed["IT"]).status == 2
    assert project.cli("restart", failed["FR"], "--var", "V=2").status == 0
    assert project.trace[3:] == ["last=2", "B=2", "C=2"]


def test_what_was_run_by_hand_meanwhile_is_left_out(project, failed):
    project.run("B", "--process", "MONTHLY", "--entity", "IT")
    assert "B is left out" in project.cli("restart", failed["IT"]).err
    assert project.trace == ["B", "last=1", "C=1"]


def test_what_the_process_no_longer_allows_is_left_out(project, failed):
    project.write(PROCESS + "      - {sorting: 3, action: exclude, entity: IT, job: P}\n")
    assert "does not allow P for IT" in project.cli("restart", failed["IT"]).err
    assert project.trace == ["last=1", "B=1"]
