"""The processes that are compared, and what Linux says they cost."""

import ctypes
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import httpx
import yaml

from tests.support.servers import free_port, program, wait_for
from tests.support.smtp import SmtpServer

EVERY_FAILURE = """
    select sess_no::text as session, sess_name as name, split_part(sess_name, '_', 1) as team,
           left(error_message, 250) as error, 1::float as failed
    from snp_session where sess_status = 'E' and sess_end > localtimestamp - interval '30 minutes'
"""
RECENT_NUMBERS = f"""{EVERY_FAILURE} and sess_no between
    (select max(sess_no) - 5000 from snp_session) and (select max(sess_no) from snp_session)
"""


class Processes:
    def __init__(self, folder: Path) -> None:
        folder.mkdir(exist_ok=True)
        self.folder = folder
        self.all: list[subprocess.Popen[bytes]] = []

    def start(self, *command: object) -> None:
        with (self.folder / "log").open("ab") as log:
            self.all.append(
                subprocess.Popen(list(map(str, command)), cwd=self.folder, stdout=log, stderr=log)
            )

    def stop(self) -> None:
        for process in self.all:
            process.terminate()
            process.wait()

    def megabytes(self) -> float:
        return sum(resident_megabytes(process.pid) for process in self.all)

    def processor_seconds(self) -> float:
        """By each process's own clock, as /proc counts only in hundredths of a second."""
        return sum(time.clock_gettime(_processor_clock(process.pid)) for process in self.all)


def compare(title: str, ours: float, theirs: float, unit: str) -> None:
    print(
        f"{title:<72} {ours:8.3f} against {theirs:8.3f} {unit:<6} {theirs / ours:6.1f}x", flush=True
    )


def resident_megabytes(pid: int, field: str = "VmRSS") -> float:
    status = Path(f"/proc/{pid}/status").read_text()
    return int(re.findall(rf"{field}:\s+(\d+)", status)[0]) / 1024


def _processor_clock(pid: int) -> int:
    clock = ctypes.c_int()
    if error := ctypes.CDLL(None).clock_getcpuclockid(pid, ctypes.byref(clock)):
        raise OSError(error, f"Process {pid} has ended")
    return clock.value


def _answers(url: str) -> bool:
    with suppress(httpx.TransportError):
        return httpx.get(url).is_success
    return False


@contextmanager
def loadwatch(config: Path) -> Iterator[Processes]:
    processes = Processes(config.parent)
    processes.start(sys.executable, "-m", "monitor", "watch")
    try:
        address = yaml.safe_load(config.read_text())["http"]["listen"]
        wait_for(lambda: _answers(f"http://{address}/readyz"), 600, 0.2)
        yield processes
    finally:
        processes.stop()


@contextmanager
def stack(folder: Path, url: str, smtp: SmtpServer, every: str, query: str) -> Iterator[Processes]:
    """sql_exporter, Prometheus and Alertmanager: no waits, a series a failure, short mails."""
    processes = Processes(folder)
    exporter, prometheus, manager = (f"127.0.0.1:{free_port()}" for _ in range(3))
    collected = {"name": "failed", "help": "A failed session.", "query": query}
    collected |= {"labels": ["session", "name", "team", "error"], "values": ["failed"]}
    connection = url.replace("postgresql+psycopg", "postgres") + "?sslmode=disable"
    text = "{{range .Alerts}}{{.Labels.name}}({{.Labels.session}}) {{.Labels.error}}\n{{end}}"
    mail = {"to": "stack@example.com", "from": "am@example.com", "require_tls": False}
    mail |= {"smarthost": f"127.0.0.1:{smtp.port}", "html": "", "text": text}
    files: dict[str, Any] = {
        "exporter": {
            "jobs": [
                {"name": "odi", "interval": every, "connections": [connection]}
                | {"queries": [collected | {"allow_zero_rows": True}]}
            ]
        },
        "rules": {
            "groups": [{"name": "odi", "rules": [{"alert": "Failed", "expr": "sql_failed"}]}]
        },
        "prometheus": {
            "global": {"scrape_interval": every, "evaluation_interval": every},
            "rule_files": ["rules.yml"],
            "scrape_configs": [{"job_name": "odi", "static_configs": [{"targets": [exporter]}]}],
            "alerting": {"alertmanagers": [{"static_configs": [{"targets": [manager]}]}]},
        },
        "manager": {
            "route": {
                "receiver": "mail",
                "group_by": ["session"],
                "group_wait": "0s",
                "group_interval": "5m",
                "repeat_interval": "24h",
                "routes": [
                    {
                        "matchers": ['name=~".*STORM.*"'],
                        "group_by": ["team"],
                        "group_interval": every,
                    }
                ],
            },
            "receivers": [{"name": "mail", "email_configs": [mail]}],
        },
    }
    for name, content in files.items():
        (folder / f"{name}.yml").write_text(yaml.safe_dump(content))
    try:
        processes.start(
            *(program("prometheus-sql-exporter"), "-config.file=exporter.yml"),
            f"-web.listen-address={exporter}",
        )
        processes.start(
            *(program("prometheus-alertmanager"), "--config.file=manager.yml", "--storage.path=am"),
            *(f"--web.listen-address={manager}", "--cluster.listen-address="),
        )
        processes.start(
            *(program("prometheus"), "--config.file=prometheus.yml", "--storage.tsdb.path=tsdb"),
            f"--web.listen-address={prometheus}",
        )
        scraped = f"http://{prometheus}/api/v1/query?query=up==1"
        wait_for(lambda: _answers(scraped) and httpx.get(scraped).json()["data"]["result"], 60, 0.2)
        yield processes
    finally:
        processes.stop()
