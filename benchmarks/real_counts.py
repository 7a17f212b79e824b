"""How often the `volume` rule is right on real daily counts, beside the usual seasonal test.

    python -m benchmarks.real_counts [FOLDER]

FOLDER holds CSV files with a column `day` and a column for each job. Each day is loaded at 03:00 on
the next, with 90 days of history kept and the holidays of the United States. From a job's fifth
week, every run is judged as it is, and again with half its count. Holidays count among the runs.
The baseline alarms at three standard deviations from the same weekday's last 14 counts.
"""

import argparse
import csv
from collections import Counter, defaultdict
from datetime import datetime, timedelta
from pathlib import Path
from statistics import fmean, stdev
from zoneinfo import ZoneInfo

from benchmarks.volume import RULE, Kept, Run
from monitor.common.clock import DAY
from monitor.watcher.rules.base import Violation
from monitor.watcher.settings.holidays import Holidays

FOLDER = Path(__file__).parents[2] / "shared" / "real-counts"
ZONE = ZoneInfo("America/Chicago")
WARM_UP_DAYS = 28


def is_held_back(file, column, day):
    """The rule was not tuned on these: the last of three years, or every second job of one."""
    return column % 2 == 1 if file == "departures" else day.year in (1979, 2015)


def read_jobs(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        _, *rows = csv.reader(file)
    days = [datetime.fromisoformat(row[0]).replace(tzinfo=ZONE) for row in rows]
    ends = [(day + timedelta(days=1, hours=3)).timestamp() for day in days]
    for counts in zip(*(row[1:] for row in rows), strict=True):
        yield days, [Run(at, int(count)) for at, count in zip(ends, counts, strict=True)]


def baseline_alarms(runs, index, count):
    peers = [run.inserts for run in runs[index - 7 :: -7][:14]]
    return abs(count - fmean(peers)) > 3 * stdev(peers)


def measure(path):
    """Tallies of the runs that the rule was tuned on (False) and of those held back (True)."""
    tallies = defaultdict(Counter)
    for column, (days, runs) in enumerate(read_jobs(path)):
        kept = Kept(runs, ZONE, Holidays(country="US"))
        for index, run in list(enumerate(runs))[WARM_UP_DAYS:]:
            kept.start = kept.past.count_before(run.at - 90 * DAY)
            halved = Run(run.at, run.inserts // 2)
            tallies[is_held_back(path.stem, column, days[index])].update(
                runs=1,
                alarms=isinstance(RULE.evaluate(run, kept), Violation),
                caught=isinstance(RULE.evaluate(halved, kept), Violation),
                baseline_alarms=baseline_alarms(runs, index, run.inserts),
                baseline_caught=baseline_alarms(runs, index, halved.inserts),
            )
    return tallies


def print_row(name, tally):
    caught, its_caught = (tally[key] / tally["runs"] for key in ("caught", "baseline_caught"))
    alarms, its_alarms = (tally[key] / tally["runs"] for key in ("alarms", "baseline_alarms"))
    print(
        f"| {name} | {tally['runs']:,} | {caught:.1%} | {alarms * 1000:.1f} "
        f"| {its_caught:.1%} | {its_alarms * 1000:.1f} |"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folder", nargs="?", type=Path, default=FOLDER)
    folder = parser.parse_args().folder
    if not (paths := sorted(folder.glob("*.csv"))):
        print(f"There are no real counts in {folder}.")
        return
    print(
        "| Counts | Runs | Halves caught | Alarms in 1,000 | Baseline: caught | Alarms in 1,000 |"
    )
    print("|---|--:|--:|--:|--:|--:|")
    everything, held_back = Counter(), Counter()
    for path in paths:
        tallies = measure(path)
        whole = tallies[False] + tallies[True]
        print_row(path.stem, whole)
        everything += whole
        held_back += tallies[True]
    print_row("All", everything)
    print_row("Held back from tuning", held_back)


if __name__ == "__main__":
    main()
