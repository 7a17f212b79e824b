"""Times `watch --once` on 60 failures with 1 MB of error text each, until all are mailed."""

import argparse
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.commands import OURS, add_against, run
from benchmarks.history import configure
from tests.support.odi import Odi, chain
from tests.support.smtp import SmtpServer

LENGTH = 1_000_000
# Real texts hold words such as "key" and "token", near which a password is looked for.
CLASSES = ("Task", "Session", "Step", "Pool", "Worker", "Dispatcher", "KeyStore", "Tokenizer")
RULES = [{"name": "failures", "kind": "error", "notify": "all"}]


def java_stack(number):
    frames = (
        f"\tat oracle.odi.agent.{CLASSES[n % 97 % 8]}.run(Task{n % 97}.java:{n + number})\n"
        for n in range(LENGTH // 50)
    )
    return (chain(f"JOB_{number}", number) + "".join(frames))[:LENGTH]


def long_sql(number):
    head = chain(f"JOB_{number}", number).partition("\n\n")[0]
    lines = (
        f"  case when src.order_key_{n} = 'A{number}' then nvl(src.amount_{n}, 0) end as c{n},\n"
        for n in range(LENGTH // 50)
    )
    return f"{head}\ninsert into dwh.fact_sales select\n{''.join(lines)}"[:LENGTH]


def timed(text_of, failures, program):
    with TemporaryDirectory() as folder, SmtpServer() as smtp:
        odi = Odi(f"sqlite:///{folder}/odi.db", time.time, zone="UTC")
        config = configure(Path(folder), [odi.url], smtp, rules=RULES)
        run(config, "watch", "--once", program=program)
        for number in range(failures):
            odi.session(f"JOB_{number}", "E", error_message=text_of(number))
        odi.engine.dispose()
        cost = run(config, "watch", "--once", program=program)
        if not smtp.mails:
            raise RuntimeError("Nothing was mailed.")
        return cost


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="Only 12 failures.")
    add_against(parser)
    options = parser.parse_args()
    failures = 12 if options.quick else 60
    for title, text_of in (("Java stack", java_stack), ("SQL", long_sql)):
        ours = timed(text_of, failures, OURS)
        print(f"{failures} failures with 1 MB of {title} each: {ours}", flush=True)
        if options.against:
            other = timed(text_of, failures, options.against)
            print(f"  The other: {other}. This checkout is {ours.against(other)}.", flush=True)


if __name__ == "__main__":
    main()
