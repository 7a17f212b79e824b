"""A folder with a configuration, definitions and a warehouse, used as a user would use it."""

import sqlite3
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import sqlalchemy as sa
import yaml

from monitor.common.settings.config import Config, load_config
from monitor.runner.cancellation import Stop
from monitor.runner.runner import Runner, RunRequest
from tests.support.servers import wait_for

# A, B, C and H leave their name and V in `trace`. FLAKY fails in its second step until `mend()`.
# HOLD runs until `release()`, and then leaves its name.
STOCK = """
variables:
  - {name: V, default: null}
  - {name: N, type: number, default: 0}
  - {name: TRACED, type: number, connection: dw, refresh: select count(*) from trace}
scenarios:
  - {name: A, steps: [{connection: dw, sql: "insert into trace values ('A', :V)"}]}
  - {name: B, steps: [{connection: dw, sql: "insert into trace values ('B', :V)"}]}
  - {name: C, steps: [{connection: dw, sql: "insert into trace values ('C', :V)"}]}
  - {name: H, steps: [{connection: dw, sql: "insert into trace values ('H', :V)"}]}
  - {name: FAIL, steps: [{name: Boom, raise: It broke}]}
  - name: FLAKY
    steps:
      - {name: First, connection: dw, sql: "insert into trace values ('first', :V)"}
      - name: Second
        connection: dw
        transaction: false
        sql: |
          insert into trace values ('task', :V);
          insert into mended values (1);
          insert into trace values ('last', :V);
  - name: HOLD
    steps:
      - name: Wait
        command:
          - sh
          - -c
          - echo $$ > held.$LOADWATCH_SESSION_NO; until [ -e go ]; do sleep 0.02; done
      - {name: After, connection: dw, sql: "insert into trace values ('HOLD', :V)"}
"""


class Project:
    def __init__(self, folder, cli, repository=None):
        self.folder, self.cli, self.plans = folder, cli, folder / "plans"
        self.plans.mkdir()
        self.settings = {
            "repositories": {"local": repository or {"url": f"sqlite:///{folder}/journal.db"}},
            "runner": {
                "repository": "local",
                "definitions": "plans",
                "connections": {"dw": "sqlite:///dw.db"},
            },
        }
        self.configure()
        self.write(STOCK, "stock.yaml")
        self.dw("create table trace (name, value)")
        local = self.settings["repositories"]["local"]
        options = {"options": f"-c search_path={local['schema']}"} if "schema" in local else {}
        self.engine = sa.create_engine(local["url"], poolclass=sa.NullPool, connect_args=options)
        self._threads = ThreadPoolExecutor(8)
        self._runners, self._processes = [], []

    def close(self):
        self.release()
        for runner in self._runners:
            runner.cancel_scope.stop(Stop("The test is over."))
        self._threads.shutdown()
        for process in self._processes:
            with process:
                process.kill()

    def configure(self, **runner):
        self.settings["runner"] |= runner
        (self.folder / "loadwatch.yaml").write_text(yaml.safe_dump(self.settings))

    @property
    def config(self):
        return load_config(self.folder / "loadwatch.yaml", Config)

    def write(self, text, name="test.yaml"):
        (self.plans / name).write_text(textwrap.dedent(text).lstrip("\n"))

    def plan(self, steps, root="", **keys):
        """Defines the plan P, from YAML in flow style."""
        more = "".join(f", {key}: {value}" for key, value in keys.items())
        self.write(f"plans: [{{name: P, root: {{serial: [{steps}], {root}}}{more}}}]", "plan.yaml")

    def scenario(self, *steps, keys=""):
        """Defines the scenario S, from the insides of YAML mappings."""
        listed = ", ".join(f"{{{step}}}" for step in steps)
        self.write(f"scenarios: [{{name: S, steps: [{listed}], {keys}}}]", "scenario.yaml")

    def run(self, name="P", *options):
        return self._ended(self.cli("run", name, "--json", *options))

    def restart(self, run, *options):
        return self._ended(self.cli("restart", run.id, "--json", *options))

    def _ended(self, outcome):
        assert outcome.out, outcome.err
        outcome.id, outcome.letter = outcome.json["id"], outcome.json["status"]
        assert outcome.status == (1 if outcome.letter == "E" else 0)
        return outcome

    def start(self, name="P", **variables):
        """Runs in a thread, as another runner. Gives a future of the result, with an `id`."""
        ids = []

        def work():
            with Runner(self.config) as runner:
                self._runners.append(runner)
                return runner.run(name, RunRequest(variables), ids.append)

        future = self._threads.submit(work)
        wait_for(lambda: ids or (future.done() and future.result()), interval=0.005)
        future.id = ids[0]
        return future

    def spawn(self, *arguments, **options):
        command = [sys.executable, "-m", "monitor", *map(str, arguments)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        self._processes.append(subprocess.Popen(command, cwd=self.folder, **pipes | options))
        return self._processes[-1]

    def held(self, count=1):
        """Waits until HOLD has started so often, and gives the process ids by session."""

        def started():
            texts = {int(f.suffix[1:]): f.read_text() for f in self.plans.glob("held.*")}
            pids = {session: int(text) for session, text in texts.items() if text}
            return pids if len(pids) >= count else None

        return wait_for(started)

    def release(self):
        (self.plans / "go").touch()

    def mend(self):
        self.dw("create table mended (x)")

    def dw(self, statement):
        with closing(sqlite3.connect(self.folder / "dw.db", timeout=30)) as dw, dw:
            return dw.execute(statement).fetchall()

    @property
    def trace(self):
        """What has run, in order, as `NAME` or `NAME=V`."""
        rows = self.dw("select name, value from trace order by rowid")
        return [name if value is None else f"{name}={value}" for name, value in rows]

    def journal(self, query):
        with self.engine.begin() as connection:
            result = connection.execute(sa.text(query))
            return result.all() if result.returns_rows else None

    def column(self, query):
        return [row[0] for row in self.journal(query)]

    @property
    def sessions(self):
        rows = self.journal("select sess_name, sess_status from snp_session order by sess_no")
        return [f"{name}:{status}" for name, status in rows]

    def steps(self, run=1):
        """The plan steps that a run has logged, with their statuses."""
        rows = self.journal(
            "select lp_step_name, status from snp_lpi_step_log join snp_lpi_step "
            f"using (i_lp_inst, i_lp_step) where nb_run = {run} order by i_lp_step"
        )
        return dict(map(tuple, rows))

    @property
    def logged_steps(self):
        rows = self.journal(
            "select step_name, step_status from snp_step_log join snp_sb_step using (sb_no, nno) "
            "order by sess_no, execution_order"
        )
        return [f"{name}:{status}" for name, status in rows]

    @property
    def tasks(self):
        return self.column(
            "select task_status from snp_sess_task_log order by sess_no, nno, nb_run, scen_task_no"
        )

    @property
    def counts(self):
        query = "select nb_ins, nb_upd, nb_del, nb_err from snp_session order by sess_no"
        return [tuple(row) for row in self.journal(query)]
