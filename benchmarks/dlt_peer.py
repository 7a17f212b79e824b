"""One dlt pipeline run, for loads.py. Runs in the peer's own interpreter."""

import json
import sys
import time
from importlib import import_module
from pathlib import Path

import dlt
from dlt.sources.sql_database import sql_table

# dlt would import these during the run, whose time is to leave imports out.
IMPORTED_LATE = ["connectorx", "pandas", "pyarrow.parquet", "psycopg", "psycopg2", "sqlglot"]


def main() -> None:
    job = json.loads(sys.argv[1])
    target = job["target"]
    if target.startswith("sqlite"):
        destination = dlt.destinations.sqlalchemy(
            target, create_primary_keys=job["disposition"] != "append"
        )
    else:
        destination = dlt.destinations.postgres(target)
    for module in IMPORTED_LATE:
        import_module(module)
    started = time.perf_counter()
    table = sql_table(
        job["source"],
        table="sales_source",
        backend="connectorx",
        chunk_size=100_000,
        reflection_level="full_with_precision",
    )
    pipeline = dlt.pipeline(job["dataset"], destination=destination, dataset_name=job["dataset"])
    pipeline.run(
        table,
        write_disposition=job["disposition"],
        primary_key="id",
        loader_file_format="parquet",
    )
    print(time.perf_counter() - started, Path("/proc/self/status").read_text().split("VmHWM:")[1])


if __name__ == "__main__":
    main()
