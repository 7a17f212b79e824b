"""How long the running daemon takes over a scrape and over each page of the console.

    python -m benchmarks.pages [--quick] [scrapes] [pages]

The repository is on PostgreSQL and the state on SQLite. Each time is for a whole request over
loopback: the median and the slowest of 20, after a first one that is shown apart.
"""

import argparse
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from statistics import median

import httpx
import psutil

from benchmarks.history import configure, repository
from tests.support.odi import Odi
from tests.support.servers import Postgres, free_port, wait_for
from tests.support.smtp import SmtpServer

PASSWORD = "benchmarking"


@contextmanager
def watched(odi: Odi, smtp: SmtpServer) -> Iterator[httpx.Client]:
    address = f"127.0.0.1:{free_port()}"
    with tempfile.TemporaryDirectory() as folder:
        http = {"listen": address, "password": PASSWORD}
        rules = [{"name": "failures", "kind": "error", "notify": "all"}]
        configure(Path(folder), [odi.url], smtp, http=http, rules=rules)
        command = [sys.executable, "-m", "monitor", "watch"]
        with (
            subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL) as process,
            httpx.Client(base_url=f"http://{address}", trust_env=False, timeout=60) as client,
        ):

            def is_ready() -> bool:
                with suppress(httpx.TransportError):
                    return client.get("/readyz").is_success
                return False

            try:
                wait_for(is_ready, 900, 0.2)
                yield client
                megabytes = psutil.Process(process.pid).memory_info().rss / 2**20
                print(f"  the daemon then holds {megabytes:.0f} MB")
            finally:
                process.terminate()


def measure(client: httpx.Client, label: str, path: str) -> str:
    times = []
    for _ in range(21):
        started = time.perf_counter()
        answer = client.get(path).raise_for_status()
        times.append(1000 * (time.perf_counter() - started))
    first, *rest = times
    figures = f"{median(rest):5.0f} ms, slowest {max(rest):4.0f}, first {first:4.0f}"
    print(f"  {label:<22}{figures}, {len(answer.content) / 1000:,.0f} kB", flush=True)
    return answer.text


def scrapes(server: Postgres, smtp: SmtpServer, quick: bool) -> None:
    for jobs in (2000, 10_000 if quick else 100_000):
        odi = repository(server, jobs, per_day=jobs)
        with odi.engine.begin() as connection:
            connection.exec_driver_sql("update snp_session set scen_name = 'LOAD_' || sess_no")
        print(f"{jobs:,} job names:")
        with watched(odi, smtp) as client:
            lines = measure(client, "scrape", "/metrics").splitlines()
            print(f"  {sum(not line.startswith('#') for line in lines):,} series")
            client.post("/login", data={"password": PASSWORD})
            measure(client, "now", "/")
            measure(client, "jobs", "/jobs")


def pages(server: Postgres, smtp: SmtpServer, quick: bool) -> None:
    sessions = 30_000 if quick else 1_000_000
    odi = repository(server, sessions, per_day=12_000)  # All within the 90 days that are kept.
    print(f"{sessions:,} sessions of 2,000 jobs, 50 running, 51 alerts, a plan of 200 steps:")
    with watched(odi, smtp) as client:
        client.post("/login", data={"password": PASSWORD})
        odi.sessions([f"JOB_{n}" for n in range(50)], "R")
        odi.sessions([f"JOB_{n}" for n in range(50, 100)], "E")
        plan = odi.plan("NIGHTLY", ago=600)
        numbers = odi.sessions([f"JOB_{n}" for n in range(100, 299)], "D")
        for step, number in enumerate(numbers):
            odi.plan_step(plan, step, f"JOB_{100 + step}", "D", number)
        failed = odi.row("JOB_299", "E")
        odi.plan_step(plan, 199, "JOB_299", "E", failed["sess_no"])
        for step in range(20):
            odi.step(failed["sess_no"], step, f"Step {step}", "E" if step == 19 else "D")
        odi.insert("SNP_SESSION", failed)
        odi.end_plan(plan, "E")

        def found(words: object, kind: str) -> str:
            def search() -> re.Match[str] | None:
                return re.search(rf'href="({kind}/\d+)"', client.get(f"/jobs?q={words}").text)

            return "/" + wait_for(search, interval=0.5)[1]

        wait_for(lambda: "51 open alerts" in client.get("/").text, interval=0.5)
        for label, path in {
            "now": "/",
            "an earlier day": "/?ago=1",
            "alert": "/alerts/51",
            "plan run": found(plan, "attempts"),
            "session": found(failed["sess_no"], "attempts"),
            "job": found("JOB_299", "jobs"),
            "jobs": "/jobs",
            "search by name": "/jobs?q=job_29",
            "search by number": f"/jobs?q={sessions // 2}",
            "scrape": "/metrics",
        }.items():
            measure(client, label, path)


PARTS = {"scrapes": scrapes, "pages": pages}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="Fewer jobs and sessions.")
    parser.add_argument("parts", nargs="*", help=f"Any of: {', '.join(PARTS)}.")
    options = parser.parse_args()
    with Postgres() as server, SmtpServer() as smtp:
        for part in options.parts or PARTS:
            PARTS[part](server, smtp, options.quick)


if __name__ == "__main__":
    main()
