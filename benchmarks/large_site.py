"""Times the commands on two sites, to see that their cost grows no faster than the work.

Every session is a step of a plan with a deadline. Two nights have ended, and tonight's plans are
half done. At 400,000 sessions a night there are 200 plans of up to 5,000 steps, and 5,000 open
alerts. A smaller site has fewer and smaller plans.
"""

import argparse
import json
import time
from math import sqrt
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.commands import run
from benchmarks.history import configure
from monitor.common.clock import DAY, HOUR
from tests.support.odi import Odi
from tests.support.plans import parallel, step_rows, tree_of
from tests.support.smtp import SmtpServer

LARGEST = 400_000
AT_ONCE = 10
RUN_TAKES = 4 * HOUR
SESSIONS_PER_ALERT = 80


def plans_of(sessions):
    """Names and trees. A plan is a chain of parallel steps, with ten scenarios in each."""
    share = sqrt(sessions / LARGEST)
    count, trees = round(200 * share), {}
    for plan in range(count):
        stages = max(2, round(5000 * share * ((plan + 1) / count) ** 1.5 / AT_ONCE))
        trees[f"PLAN_{plan}"] = tree_of(
            *(
                parallel(f"Stage {stage}", *(f"P{plan}_{stage}_{n}" for n in range(AT_ONCE)))
                for stage in range(stages)
            )
        )
    return trees


def write_run(odi, name, tree, began_ago):
    """As far as it has come."""
    instance = odi.plan(name, ago=began_ago)
    root, *others = tree.steps.values()
    stages = [step.number for step in others if step.parent == root.number]
    length = RUN_TAKES // len(stages)
    starts = {number: began_ago - index * length for index, number in enumerate(stages)}
    sessions, logs = [], []
    for step in tree.steps.values():
        start = starts.get(step.number, starts.get(step.parent, began_ago))
        end = start - (RUN_TAKES if step is root else length)
        if start < 0:
            continue
        status, number = "D" if end > 0 else "R", None
        if step.scenario:
            times = {"ago": end, "took": length} if end > 0 else {"ago": start}
            sessions.append(odi.row(step.scenario, status, **times))
            number = sessions[-1]["sess_no"]
        key = {"i_lp_inst": instance, "i_lp_step": step.number, "nb_run": 1}
        dates = {"start_date": odi.date(start), "end_date": odi.date(end) if end > 0 else None}
        logs.append(key | dates | {"status": status, "sess_no": number})
    odi.insert("SNP_LPI_STEP", *step_rows(instance, tree))
    odi.insert("SNP_SESSION", *sessions)
    odi.insert("SNP_LPI_STEP_LOG", *logs)
    if began_ago > RUN_TAKES:
        ended = odi.date(began_ago - RUN_TAKES)
        odi.update("SNP_LPI_RUN", {"i_lp_inst": instance}, status="D", end_date=ended)


def write_site(folder, smtp, sessions):
    """Gives the configuration's file, and the number of a failed session."""
    now = time.time()
    odi = Odi(f"sqlite:///{folder}/odi.db", lambda: now, zone="UTC")
    plans = plans_of(sessions)
    for night in (2, 1, 0):
        for name, tree in plans.items():
            write_run(odi, name, tree, night * DAY + RUN_TAKES // 2)
    failures = [
        odi.row(f"SINGLE_{n}", "E", ago=HOUR - n % HOUR, cause=f"ORA-{20000 + n}: no file")
        for n in range(sessions // SESSIONS_PER_ALERT)
    ]
    odi.insert("SNP_SESSION", *failures)
    odi.engine.dispose()
    due = odi.date(-RUN_TAKES)
    rules = [
        {"kind": "error"},
        {"kind": "no_rows"},
        {"kind": "duration", "times_usual": 3},
        {"kind": "deadline", "match": {"plan": "*"}, "by": f"{due.minute} {due.hour} * * *"},
    ]
    named = [rule | {"name": rule["kind"], "notify": "all"} for rule in rules]
    return configure(folder, [odi.url], smtp, rules=named), failures[-1]["sess_no"]


def measure(sessions):
    with TemporaryDirectory() as folder, SmtpServer() as smtp:
        config, failed = write_site(Path(folder), smtp, sessions)
        lines = {
            "first `watch --once`": "watch --once --since 1d",
            "quiet `watch --once`": "watch --once",
            "`alerts`": "alerts --json",
            "`forecast`": "forecast --json",
            "`why` of a session": f"why {failed}",
            "`why` of a plan": "why PLAN_1",
            "`replay` of a day": "replay --since 1d --json",
        }
        return {title: run(config, *line.split()) for title, line in lines.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--quick", action="store_true", help="4,000 and 16,000 sessions a night.")
    parser.add_argument(
        "sessions", nargs="*", type=int, help="A night's, for each site. By default 8000 80000."
    )
    options = parser.parse_args()
    for sessions in options.sessions or ((4000, 16_000) if options.quick else (8000, 80_000)):
        costs = measure(sessions)
        alerts, forecasts = (len(json.loads(costs[c].output)) for c in ("`alerts`", "`forecast`"))
        print(f"{sessions:,} sessions a night, {forecasts} forecasts, {alerts:,} open alerts:")
        for title, cost in costs.items():
            print(f"  {title}: {cost}", flush=True)


if __name__ == "__main__":
    main()
