"""Loadwatch beside sql_exporter + Prometheus + Alertmanager, on one table at the same time."""

import argparse
import random
import tempfile
import time
from collections.abc import Collection
from contextlib import ExitStack
from pathlib import Path
from statistics import fmean, median, quantiles

import sqlalchemy as sa

from benchmarks.contenders import RECENT_NUMBERS, Processes, compare, loadwatch, stack
from benchmarks.database_time import measuring, quiet_sites
from benchmarks.history import TEAMS, configure, database_server, repository
from tests.support.odi import Odi
from tests.support.servers import wait_for
from tests.support.site import named_numbers
from tests.support.smtp import SmtpServer

STORMS = 5
STARTS = 4
SIDES = ("loadwatch", "stack")


def seconds_to_mail(
    odi: Odi, smtp: SmtpServer, names: list[str], sides: Collection[str] = SIDES
) -> dict[str, float]:
    """Commit failures together, and time each side until its mails have named them all."""
    rows = [odi.row(name, "E") for name in names]
    smtp.mails.clear()
    odi.insert("SNP_SESSION", *rows)
    committed, taken = time.time(), 0
    owed = {side: {row["sess_no"] for row in rows} for side in sides}
    seconds: dict[str, float] = {}
    while len(seconds) < len(sides):
        wait_for(lambda taken=taken: len(smtp.mails) > taken, 120, 0.25)
        mail, taken = smtp.mails[taken], taken + 1
        if (side := mail.recipients[0].partition("@")[0]) not in owed:
            continue
        owed[side] -= named_numbers(mail)
        if not owed[side]:
            seconds.setdefault(side, mail.at - committed)
    return seconds


def latencies(
    repositories: list[Odi], smtp: SmtpServer, samples: int, sides: Collection[str] = SIDES
) -> dict[str, list[float]]:
    found: dict[str, list[float]] = {side: [] for side in sides}
    for sample in range(samples):
        time.sleep(random.uniform(0.2, 1.2))
        odi = random.choice(repositories)
        name = f"T{sample % (TEAMS - STORMS)}_{odi.last_number}"
        for side, seconds in seconds_to_mail(odi, smtp, [name], sides).items():
            found[side].append(seconds)
    return found


def race(
    folder: Path, odi: Odi, smtp: SmtpServer, samples: int, every: str, poll: str | None
) -> None:
    config = configure(folder / "ours", [odi.url], smtp, TEAMS, repository={"poll": poll})
    times: dict[str, list[float]] = {side: [] for side in SIDES}
    shares = []
    # The stack's three timers keep whatever phases they start with, so both sides start anew.
    for start in range(STARTS):
        with (
            loadwatch(config) as ours,
            stack(folder / f"{every}-{start}", odi.url, smtp, every, RECENT_NUMBERS) as theirs,
        ):
            seconds_to_mail(odi, smtp, [f"T0_{odi.last_number}"])
            time.sleep(3)
            both, is_last = (ours, theirs), poll is None and start == STARTS - 1
            if is_last:
                compare("Memory, idle", ours.megabytes(), theirs.megabytes(), "MB")
            before, started = [side.processor_seconds() for side in both], time.monotonic()
            for side, seconds in latencies([odi], smtp, samples // STARTS).items():
                times[side] += seconds
            used = (side.processor_seconds() - b for side, b in zip(both, before, strict=True))
            shares.append([100 * seconds / (time.monotonic() - started) for seconds in used])
            if is_last:
                storms(odi, smtp, ours, theirs)
        remove(odi, "T%")
    title = f"at {poll or 'default'} and {every}"
    compare(f"Commit to mail, median, {title}", *(median(times[side]) for side in SIDES), "s")
    tails = [quantiles(times[side], n=20, method="inclusive")[-1] for side in SIDES]
    compare(f"Commit to mail, 95th percentile, {title}", *tails, "s")
    compare(f"Processor time, {title}", *map(fmean, zip(*shares, strict=True)), "% core")


def remove(odi: Odi, names: str) -> None:
    """Left in place, old failures would slow the stack down and be mailed again at its start."""
    with odi.engine.begin() as connection:
        delete = sa.text("delete from snp_session where sess_name like :names")
        connection.execute(delete, {"names": names})


def storms(odi: Odi, smtp: SmtpServer, ours: Processes, theirs: Processes) -> None:
    times = []
    for storm in range(STORMS):
        time.sleep(random.uniform(2, 3))
        names = [f"T{TEAMS - 1 - storm}_STORM_{job % 500}" for job in range(1000)]
        times.append(seconds_to_mail(odi, smtp, names))
        if storm == 0:
            time.sleep(5)
            compare("Memory, after the first storm", ours.megabytes(), theirs.megabytes(), "MB")
        remove(odi, "%STORM%")
    medians = [median(its[side] for its in times) for side in SIDES]
    compare(f"1,000 failures until all are mailed, median of {STORMS}", *medians, "s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="A tenth of the rows, few samples.")
    parser.add_argument("parts", nargs="*", help="Any of: database, default, fast.")
    options = parser.parse_args()
    parts = options.parts or ["database", "default", "fast"]
    sessions, samples = (100_000, 12) if options.quick else (1_000_000, 60)
    with ExitStack() as resources:
        folder = Path(resources.enter_context(tempfile.TemporaryDirectory()))
        server = resources.enter_context(database_server())
        smtp = resources.enter_context(SmtpServer())
        odi = repository(server, sessions)
        # The first read of 90 days is no part of a night's work.
        with loadwatch(configure(folder / "ours", [odi.url], smtp, TEAMS)):
            pass
        if "database" in parts:
            resources.enter_context(measuring(server, smtp, quiet_sites(folder, server, odi, smtp)))
        if "fast" in parts:
            race(folder, odi, smtp, samples, "100ms", "100ms")
        if "default" in parts:
            race(folder, odi, smtp, samples, "1s", None)


if __name__ == "__main__":
    main()
