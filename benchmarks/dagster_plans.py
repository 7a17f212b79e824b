"""Dagster's side of plans.py, run by the peers' interpreter: `dagster_plans.py SHAPE STEPS`.

It runs in process, on the SQLite run storage in DAGSTER_HOME, with console logging turned down.
"""

import json
import sys
import time

import dagster


@dagster.op(ins={"after": dagster.In(dagster.Nothing)}, out=dagster.Out(dagster.Nothing))
def nothing():
    pass


def main():
    shape, steps = sys.argv[1], int(sys.argv[2])
    sys.setrecursionlimit(100_000)

    @dagster.job
    def plan():
        previous = None
        for number in range(steps):
            step = nothing.alias(f"step_{number}")
            previous = step(after=previous) if previous and shape == "chain" else step()

    quiet = {"loggers": {"console": {"config": {"log_level": "ERROR"}}}}
    with dagster.DagsterInstance.get() as instance:
        wall, processor = time.perf_counter(), time.process_time()
        assert plan.execute_in_process(instance=instance, run_config=quiet).success
        print(json.dumps([time.perf_counter() - wall, time.process_time() - processor]))


if __name__ == "__main__":
    main()
