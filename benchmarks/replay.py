"""Times `loadwatch replay` on a month of a large site."""

import argparse
import json
import random
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.commands import OURS, add_against, run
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


def timed(title, config, program):
    cost = run(config, "replay", "--since", "30d", "--json", program=program)
    result = json.loads(cost.output)
    print(f"{title}: {result['sessions']:,} sessions, {len(result['mails']):,} mails in {cost}")
    return cost


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="A tenth of the sessions.")
    parser.add_argument("--sessions", type=int, default=200_000)
    add_against(parser)
    options = parser.parse_args()
    with TemporaryDirectory() as folder:
        write_month(Path(folder), options.sessions // (10 if options.quick else 1))
        config = Path(folder, "loadwatch.yaml")
        ours = timed("Replay", config, OURS)
        if options.against:
            print(f"This checkout is {ours.against(timed('The other', config, options.against))}.")


if __name__ == "__main__":
    main()
