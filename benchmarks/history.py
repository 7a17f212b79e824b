"""A generated 12c repository on PostgreSQL, and the configuration that watches it."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml

from tests.support.odi import Odi, chain
from tests.support.servers import Postgres, free_port
from tests.support.smtp import SmtpServer

TEAMS = 20


@contextmanager
def database_server() -> Iterator[Postgres]:
    with Postgres() as server:
        server.execute(
            "alter system set shared_preload_libraries = 'pg_stat_statements'",
            "alter system set timezone = 'UTC'",
            "alter system set max_wal_size = '4GB'",
        )
        server.stop()
        server.start()
        server.execute(
            "create extension pg_stat_statements",
            "alter system set pg_stat_statements.track_planning = on",
            "select pg_reload_conf()",
        )
        yield server


def repository(server: Postgres, sessions: int = 0, per_day: int = 3000, **options: Any) -> Odi:
    odi = Odi(server.new_database(), time.time, zone="UTC", **options)
    add_history(odi, sessions, per_day)
    return odi


def add_history(odi: Odi, sessions: int, per_day: int, jobs: int = 2000) -> None:
    """Sessions that end up to an hour ago; one in 101 has failed."""
    first, odi.last_number = odi.last_number + 1, odi.last_number + sessions
    columns = {
        "sess_no": "n",
        **dict.fromkeys(("sess_name", "scen_name"), f"'JOB_' || n % {jobs}"),
        "sess_status": "case when n % 101 = 0 then 'E' else 'D' end",
        **dict.fromkeys(("sess_beg", "first_date"), "ended - interval '1 minute'"),
        **dict.fromkeys(("sess_end", "last_date"), "ended"),
        "nb_ins": "1000 + n % 2000 + floor(random() * 200)",
        "nb_upd": "0",
        "nb_err": "0",
        "sess_dur": "60",
        "nb_run": "1",
        "context_code": "'PROD'",
        "agent_name": "'AGENT'",
        "global_id": "md5(n::text)",
        "error_message": f"case when n % 101 = 0 then $${chain('JOB', 1)}$$ end",
    }
    columns = {name: sql for name, sql in columns.items() if name in odi.tables["SNP_SESSION"].c}
    age = f"3600 + ({odi.last_number} - n) * 86400.0 / {per_day}"
    with odi.engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
        connection.connection.execute(
            f"insert into snp_session ({', '.join(columns)}) select {', '.join(columns.values())} "
            f"from generate_series({first}::bigint, {odi.last_number}) n, "
            f"date_trunc('second', localtimestamp - make_interval(secs => {age})) ended"
        )
        connection.exec_driver_sql("vacuum analyze")


def configure(folder: Path, urls: list[str], smtp: SmtpServer, teams: int = 0, **more: Any) -> Path:
    """With `teams`, jobs named T<n>_* go to receiver n, so that no sample waits for a digest."""
    repository = more.pop("repository", {})
    names = [f"T{team}" for team in range(teams)]
    settings = {
        "repositories": {
            f"r{index}": {"url": url, "timezone": "UTC", **repository}
            for index, url in enumerate(urls)
        },
        "http": {"listen": f"127.0.0.1:{free_port()}"},
        "smtp": smtp.settings,
        "receivers": {name: {"to": "loadwatch@example.com"} for name in names or ["all"]},
        "rules": [
            {"name": name, "kind": "error", "match": {"name": f"{name}_*"}, "notify": name}
            for name in names
        ],
        **more,
    }
    folder.mkdir(exist_ok=True)
    path = folder / "loadwatch.yaml"
    path.write_text(yaml.safe_dump(settings))
    return path
