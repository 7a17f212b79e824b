"""The same definitions, with sessions queued for agents."""

import shutil
import threading

import pytest
from procrastinate.schema import SchemaManager

from monitor.common.codes import WORKER_DIED
from monitor.runner.agent import Agent
from monitor.runner.runner import Runner
from monitor.runner.subprocesses import is_gone
from tests.support.servers import wait_for


@pytest.fixture
def cluster(on_postgres):
    """`cluster.agent(...)` adds an agent in a thread, and gives its worker's id."""
    on_postgres.configure(cluster=True)
    leaving, threads = threading.Event(), []

    def agent(*queues):
        ids = []

        def serve():
            with Runner(on_postgres.config) as runner:
                ids.append(runner.worker.id)
                Agent(runner, queues).serve(leaving)

        threads.append(threading.Thread(target=serve))
        threads[-1].start()
        return wait_for(lambda: ids)[0]

    on_postgres.agent = agent
    yield on_postgres
    on_postgres.release()
    leaving.set()
    for thread in threads:
        thread.join()


def test_logical_agents_are_queues(cluster):
    north, south = cluster.agent("north"), cluster.agent("south", "default")
    cluster.plan("{run: A, agent: north}, {run: B, agent: south}, {run: C}")
    assert (cluster.run("P", "--var", "V=1").letter, cluster.trace) == ("D", ["A=1", "B=1", "C=1"])
    workers = cluster.column("select lw_worker from snp_session order by sess_no")
    assert workers == [north, south, south]


def test_queued_sessions_are_visible_can_be_stopped_and_go_by_priority_across_runs(cluster):
    cluster.configure(max_sessions=1)
    cluster.plan("{run: B, priority: 9}")
    runs = [cluster.start("A"), cluster.start("C"), cluster.start("P")]
    wait_for(lambda: cluster.sessions == ["A:Q", "C:Q", "B:Q"])
    cluster.cli("stop", runs[1].id)
    cluster.agent()
    assert ([run.result().status for run in runs], cluster.trace) == (["D", "E", "D"], ["B", "A"])


def test_handlers_log_settings_and_a_restart_with_a_mended_scenario_work_across_agents(cluster):
    cluster.scenario("name: One, call: A", "raise: Broken")
    cluster.plan(
        "{run: S, restart: failed_step}",
        "exception: X",
        exceptions="{X: [{run: H}]}",
        log_sessions="never",
    )
    cluster.agent()
    run = cluster.run()
    assert "Caused By: Broken" in run.err
    cluster.scenario("name: One, call: A", "call: B")
    assert (cluster.restart(run).letter, cluster.trace) == ("D", ["A", "H", "B"])


def test_timeouts_stops_and_the_concurrency_limit_reach_other_agents(cluster):
    cluster.scenario("call: HOLD", keys="concurrency: {}")
    cluster.plan("{run: S, agent: one}")
    cluster.agent("one"), cluster.agent("default")
    run = cluster.start()
    [pid] = cluster.held().values()
    assert "is in the way" in cluster.run("S").err
    cluster.cli("stop", run.id, "--now")
    assert ("LW-0001" in run.result().message, is_gone(pid)) == (True, True)
    cluster.plan("{run: HOLD, timeout: 500ms}")
    assert "timed out" in cluster.run().err


def test_a_killed_agents_session_ends_in_error_and_is_not_repeated_until_a_restart(cluster):
    cluster.plan("{run: HOLD}")
    doomed, run = cluster.spawn("agent"), cluster.start()
    cluster.held()
    doomed.kill()
    cluster.agent()
    assert (WORKER_DIED in run.result().message, cluster.sessions) == (True, ["HOLD:E"])
    cluster.release()
    assert (cluster.restart(run).letter, cluster.trace) == ("D", ["HOLD"])


def test_a_killed_coordinators_run_ends_in_error_with_its_sessions_and_can_be_restarted(cluster):
    cluster.configure(max_sessions=1)
    cluster.plan("{run: A}, {parallel: [{run: HOLD}, {run: B}]}")
    cluster.agent()
    doomed = cluster.spawn("run", "P")
    cluster.held()
    doomed.kill()
    doomed.wait()
    assert cluster.cli("show", 1, "--json").json["status"] == "E"
    wait_for(lambda: cluster.sessions == ["A:D", "HOLD:E", "B:E"])
    cluster.release()
    assert (cluster.cli("restart", 1).status, cluster.trace) == (0, ["A", "HOLD", "B"])


def test_a_secret_that_was_given_by_hand_is_not_sent_to_an_agent(cluster):
    cluster.write("variables: [{name: KEY, secret: true}]")
    cluster.plan("{run: A}")
    assert "cannot be sent to an agent" in cluster.run("P", "--var", "KEY=not-for-the-journal").err


def test_a_cluster_needs_postgresql(project):
    project.configure(cluster=True)
    refused = project.cli("run", "A")
    assert (refused.status, "needs a repository on PostgreSQL" in refused.err) == (2, True)


def test_a_run_and_its_agent_sit_out_a_restart_of_the_repository(cluster, postgres):
    cluster.plan("{run: HOLD}, {run: A}")
    cluster.agent()
    run = cluster.start()
    [pid] = cluster.held().values()
    postgres.stop()
    cluster.release()
    wait_for(lambda: is_gone(pid))
    postgres.start()
    assert (run.result().status, cluster.trace) == ("D", ["HOLD", "A"])


def test_an_agent_with_stale_definitions_runs_nothing_of_a_newer_run(cluster):
    cluster.scenario("call: A")
    cluster.plan("{run: S}")
    cluster.agent()
    shutil.copytree(cluster.plans, cluster.folder / "edited")
    stock = cluster.folder / "edited" / "stock.yaml"
    stock.write_text(stock.read_text().replace("'A'", "'new A'"))
    cluster.configure(definitions="edited")
    assert ("has other definitions of S" in cluster.run().err, cluster.trace) == (True, [])
    assert cluster.run("B").letter == "D"


def test_a_run_keeps_its_definitions_when_they_are_edited_meanwhile(cluster):
    cluster.scenario("call: A")
    cluster.plan("{run: HOLD}, {run: S}")
    cluster.agent()
    run = cluster.start()
    cluster.held()
    cluster.scenario("call: B")
    cluster.release()
    assert (run.result().status, cluster.run("S").letter) == ("D", "D")
    assert cluster.trace == ["HOLD", "A", "B"]


def test_the_queues_tables_follow_an_upgrade_of_procrastinate(cluster, monkeypatch, tmp_path):
    cluster.agent()
    cluster.run("A")
    cluster.journal("delete from lw_queue_version")  # As in format 0001.
    newer = shutil.copytree(SchemaManager.get_migrations_path(), tmp_path / "migrations")
    (newer / "99.00.00_01_add.sql").write_text("alter table procrastinate_jobs add later int;")
    with monkeypatch.context() as upgraded:
        upgraded.setattr(SchemaManager, "get_migrations_path", lambda: str(newer))
        assert (cluster.run("B").letter, cluster.run("C").letter) == ("D", "D")
    assert cluster.column("select count(later) from procrastinate_jobs") == [0]
    assert "from a newer Procrastinate" in cluster.cli("run", "A").err
