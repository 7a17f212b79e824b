"""Times `loadwatch replay` on a month of a large site: `python -m benchmarks.replay [SESSIONS]`."""

import json
import random
import resource
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from monitor.common.clock import DAY, HOUR
from tests.support.odi import Odi

CONFIG = """\
repositories: {prod: {url: "sqlite:///odi.db", timezone: Europe/Berlin}}
smtp: {host: 127.0.0.1, from: loadwatch@example.com}
receivers: {admins: {to: etl@example.com}}
rules:
  - {name: failures, kind: error, notify: admins}
  - {name: empty, kind: no_rows, notify: admins}
  - {name: slow, kind: duration, longer_than: 2h, notify: admins}
  - {name: late, kind: deadline, match: {name: "LOAD_1?"}, by: "0 6 * * 1-5", notify: admins}
"""


def write_month(folder, sessions):
    """Each job runs nightly. Of 10,000 runs, 20 fail, 10 load nothing and 3 are slow."""
    now, chance, jobs = time.time(), random.Random(1), -(-sessions // 30)
    odi = Odi(f"sqlite:///{folder}/odi.db", lambda: now)
    for day in range(30, 0, -1):
        rows = []
        for job in range(jobs):
            luck = chance.randrange(10_000)
            options = {
                "ago": day * DAY - HOUR - 7 * HOUR * job // jobs - chance.randrange(600),
                "took": 3 * HOUR if 30 <= luck < 33 else chance.randrange(20, 120),
                "rows": 0 if 20 <= luck < 30 else chance.randrange(900, 1100),
            }
            rows.append(odi.row(f"LOAD_{job}", "E" if luck < 20 else "D", **options))
        odi.insert("SNP_SESSION", *rows)
    odi.engine.dispose()
    (folder / "loadwatch.yaml").write_text(CONFIG)


def main(sessions=200_000):
    with TemporaryDirectory() as folder:
        write_month(Path(folder), sessions)
        command = [sys.executable, "-m", "monitor", "replay", "--since", "30d", "--json"]
        started = time.perf_counter()
        result = json.loads(subprocess.check_output(command, cwd=folder))
        seconds = time.perf_counter() - started
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    print(
        f"{result['sessions']:,} sessions, {len(result['mails']):,} mails: {seconds:.1f} s "
        f"({used.ru_utime + used.ru_stime:.1f} s of CPU), {used.ru_maxrss >> 10} MB"
    )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
