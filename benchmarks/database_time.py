"""What Loadwatch and the stack cost the watched database, by pg_stat_statements."""

import shutil
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import sqlalchemy as sa

from benchmarks.contenders import EVERY_FAILURE, RECENT_NUMBERS, compare, loadwatch, stack
from benchmarks.history import TEAMS, configure
from tests.support.odi import Odi
from tests.support.servers import Postgres, wait_for
from tests.support.smtp import SmtpServer

# Besides the key and LAST_DATE, which every generated repository has.
INDEXES_OF_12C = """
    alter table snp_session add if not exists master_agent_name varchar(35),
        add if not exists synchro varchar(1), add if not exists sb_no numeric(19);
    create unique index on snp_session (global_id);
    create index on snp_session (agent_name, sess_status, master_agent_name, synchro, sess_no);
    create index on snp_session (first_date);
    create index on snp_session (sb_no);
    analyze snp_session
"""
CASES = {"plain": ("", "analyze snp_session"), "indexed": (", with 12c's indexes", INDEXES_OF_12C)}
STACK_SECONDS = 12
LONGEST_CYCLE = 1000


@dataclass(frozen=True)
class QuietSite:
    """A copy of the repository in which nothing happens, and of the state that has read it."""

    database: str
    config: Path


class Meter:
    """Planning and execution time of one role, from now on."""

    def __init__(self, server: Postgres, role: str) -> None:
        self._engine = sa.create_engine(server.url("postgres"), poolclass=sa.NullPool)
        self._role = role
        self.restart()

    def restart(self) -> None:
        self._started, self.spent_before, self._sweeps = time.monotonic(), *self._read()

    def has_swept(self) -> bool:
        return self._read()[1] > self._sweeps

    def per_minute(self) -> float:
        return (self._read()[0] - self.spent_before) * 60 / (time.monotonic() - self._started)

    def _read(self) -> tuple[float, int]:
        query = sa.text("""
            select coalesce(sum(total_plan_time + total_exec_time), 0),
                   coalesce(sum(calls) filter (where query like '%SNP_LPI_RUN%STATUS NOT IN%'), 0)
            from pg_stat_statements where userid = cast(:role as regrole)
        """)  # A sweep ends with the plan runs.
        with self._engine.connect() as connection:
            spent, sweeps = connection.execute(query, {"role": self._role}).one()
        return float(spent), int(sweeps)


def quiet_sites(folder: Path, server: Postgres, odi: Odi, smtp: SmtpServer) -> list[QuietSite]:
    """The state in the folder `ours` has read `odi`, and nothing is connected to either."""
    odi.engine.dispose()
    sites = []
    for name, (_, preparation) in CASES.items():
        server.execute(
            f"create database {name} template {odi.engine.url.database} strategy file_copy",
            *(
                f"create role {name}_{side} login in role pg_read_all_data"
                for side in ("ours", "recent", "every")
            ),
        )
        with sa.create_engine(server.url(name), poolclass=sa.NullPool).begin() as connection:
            connection.exec_driver_sql(preparation)
        shutil.copytree(folder / "ours", folder / name)
        config = configure(folder / name, [server.url(name, f"{name}_ours")], smtp, TEAMS)
        sites.append(QuietSite(name, config))
    return sites


@contextmanager
def measuring(server: Postgres, smtp: SmtpServer, sites: Sequence[QuietSite]) -> Iterator[None]:
    """Measures Loadwatch from one sweep's end to the next's, and then the stack, and prints it.

    A sweep cycle takes minutes of waiting, so the caller may do light work meanwhile.
    """
    with ThreadPoolExecutor() as pool:
        cycles = []
        for site in sites:
            # One after another, as the length of the first sweep sets the pause before the next.
            with ExitStack() as starting:
                starting.enter_context(loadwatch(site.config))
                meter = Meter(server, f"{site.database}_ours")
                cycles.append(pool.submit(_one_cycle, site, meter, starting.pop_all()))
        yield
    for query, role, title in (
        (RECENT_NUMBERS, "recent", "the bounded query"),
        (EVERY_FAILURE, "every", "every failure"),
    ):
        with ExitStack() as stacks:
            for site in sites:
                url = server.url(site.database, f"{site.database}_{role}")
                stacks.enter_context(stack(site.config.parent / role, url, smtp, "1s", query))
            meters = [Meter(server, f"{site.database}_{role}") for site in sites]
            time.sleep(STACK_SECONDS)
            for site, cycle, meter in zip(sites, cycles, meters, strict=True):
                line = f"Database time a minute, against {title}{CASES[site.database][0]}"
                compare(line, cycle.result(), meter.per_minute(), "ms")


def _one_cycle(site: QuietSite, meter: Meter, daemon: ExitStack) -> float:
    with daemon:
        hourly = 0.0
        if site.database == "indexed":
            # A scan like that of the start comes once an hour. The first look-up fills the cache.
            hourly = meter.spent_before
            wait_for(meter.has_swept, LONGEST_CYCLE, 2)
            meter.restart()
        wait_for(meter.has_swept, LONGEST_CYCLE, 2)
        return meter.per_minute() + hourly / 60
