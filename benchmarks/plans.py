"""What the runner itself costs, beside Dagster: `python -m benchmarks.plans [--quick] [PART]...`

PEER_PYTHON names an interpreter that has Dagster. Without it, only Loadwatch is measured.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import yaml

from monitor.common.settings.config import Config, load_config
from monitor.runner.runner import Runner

LOADWATCH = [sys.executable, "-m", "monitor"]
PEER_PATIENCE = 900
STEPS = {
    "nothing": {"set": {"N": 1}},
    "select 1": {"connection": "dw", "sql": "select 1"},
}


@contextmanager
def project(definitions, url="sqlite:///journal.db", **runner):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "plans").mkdir()
        text = yaml.safe_dump(json.loads(json.dumps(definitions)))  # Without aliases.
        (folder / "plans" / "all.yaml").write_text(text)
        runner |= {"repository": "local", "definitions": "plans"}
        runner["connections"] = {"dw": "sqlite:///dw.db"}
        settings = {"repositories": {"local": {"url": url}}, "runner": runner}
        (folder / "loadwatch.yaml").write_text(yaml.safe_dump(settings))
        yield folder


def plan_of(shape, steps, step, scenarios=1):
    children = [{"run": f"S{number % scenarios}"} for number in range(steps)]
    root = {"serial": children if shape == "chain" else [{"parallel": children}]}
    return {
        "variables": [{"name": "N", "type": "number"}],
        "scenarios": [{"name": f"S{number}", "steps": [step]} for number in range(scenarios)],
        "plans": [{"name": "P", "root": root}],
    }


def time_run(folder):
    """Wall and processor seconds of one run of P, from its definitions being in memory."""
    with Runner(load_config(folder / "loadwatch.yaml", Config)) as runner:
        plan = runner.catalog.runnable("P")
        wall, processor = time.perf_counter(), time.process_time()
        assert runner.run(plan).status == "D"
        return time.perf_counter() - wall, time.process_time() - processor


def time_command(command, **options):
    start = time.perf_counter()
    done = subprocess.run(command, check=True, capture_output=True, **options)
    return time.perf_counter() - start, done.stdout


@contextmanager
def dagster():
    """Gives a function that runs a job in a new process, all on one storage; or None."""
    with tempfile.TemporaryDirectory() as home:
        Path(home, "dagster.yaml").write_text("telemetry: {enabled: false}\n")
        script = [os.environ.get("PEER_PYTHON"), Path(__file__).with_name("dagster_plans.py")]
        env = os.environ | {"DAGSTER_HOME": home, "DAGSTER_DISABLE_TELEMETRY": "1"}

        def run(shape, steps):
            return time_command([*script, shape, str(steps)], env=env, timeout=PEER_PATIENCE)

        if script[0]:
            run("chain", 1)  # Creates the storage.
        yield run if script[0] else None


def medians(samples):
    return [statistics.median(column) for column in zip(*samples, strict=True)]


def per_step(quick):
    print("Milliseconds per step: wall (processor). Disk sync is on. The ratio is of wall times.")
    sizes = {100: 3} if quick else {100: 5, 10_000: 1}
    with dagster() as peer:
        for steps, repeats in sizes.items():
            for shape in ("chain", "fan-out"):
                line, walls = f"  {shape:8}{steps:6}", []
                for name, step in STEPS.items():
                    with project(plan_of(shape, steps, step)) as folder:
                        wall, processor = medians(time_run(folder) for _ in range(repeats))
                    walls.append(wall)
                    line += f"  {name}: {wall / steps * 1e3:.2f} ({processor / steps * 1e3:.2f})"
                print(line + (_beside(peer, shape, steps, repeats, walls[0]) if peer else ""))


def _beside(peer, shape, steps, repeats, ours):
    try:
        wall, processor = medians(json.loads(peer(shape, steps)[1]) for _ in range(repeats))
    except subprocess.TimeoutExpired:
        return f"  Dagster: not finished after {PEER_PATIENCE} s"
    figures = f"{wall / steps * 1e3:.2f} ({processor / steps * 1e3:.2f})"
    return f"  Dagster, nothing: {figures}  ratio {wall / ours:.1f}x"


def new_process(quick):
    repeats = 3 if quick else 9
    with project(plan_of("chain", 1, STEPS["nothing"])) as folder, dagster() as peer:
        ours, theirs = [], []
        time_command([*LOADWATCH, "run", "P"], cwd=folder)  # Creates the journal.
        for _ in range(repeats):
            ours.append(time_command([*LOADWATCH, "run", "P"], cwd=folder)[0])
            theirs += [peer("chain", 1)[0]] if peer else []
    line = f"New process, one-step plan: {statistics.median(ours):.2f} s"
    if theirs:
        ratio = statistics.median(theirs) / statistics.median(ours)
        line += f"  Dagster: {statistics.median(theirs):.2f} s  ratio {ratio:.1f}x"
    print(line)


def cluster(quick):
    from tests.support.servers import Postgres

    sessions, slots = (32, 2) if quick else (128, 4)
    definitions = plan_of("fan-out", sessions, {"command": ["sleep", "1"]})
    seconds = {}
    with Postgres() as server:
        for count in (1, 4):
            settings = {"cluster": True, "max_sessions": slots}
            with ExitStack() as stack:
                folder = stack.enter_context(
                    project(definitions, server.new_database(), **settings)
                )
                for _ in range(count):
                    stack.enter_context(agent(folder))
                seconds[count] = time_run(folder)[0]
    print(
        f"Cluster, {sessions} sessions that wait 1 s, {slots} at a time on each agent: "
        f"one agent {seconds[1]:.1f} s, four {seconds[4]:.1f} s  "
        f"ratio {seconds[1] / seconds[4]:.2f}x"
    )


@contextmanager
def agent(folder):
    with subprocess.Popen([*LOADWATCH, "agent"], cwd=folder, stderr=subprocess.PIPE) as process:
        try:
            assert b"is up" in process.stderr.readline()
            yield
        finally:
            process.terminate()
            process.communicate()


def commands(quick):
    count = 1000 if quick else 10_000
    print(f"Commands, with {count:,} scenarios and a plan that runs them all:")
    with project(plan_of("chain", count, STEPS["select 1"], scenarios=count)) as folder:
        for command in (
            "run P",
            "run S7",
            "list",
            "check",
            "sessions",
            "sessions --json",
            "show 1",
        ):
            seconds, _ = time_command([*LOADWATCH, *command.split()], cwd=folder)
            print(f"  {command:16}{seconds:6.2f} s")


def main(arguments=None):
    parts = {part.__name__: part for part in (per_step, new_process, cluster, commands)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="smaller work, for a first look")
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; by default all")
    options = parser.parse_args(arguments)
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # Or each start would time the compiler.
    for name in options.parts or parts:
        parts[name](options.quick)


if __name__ == "__main__":
    main()
