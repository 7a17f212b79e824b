"""Four years of one site's real runs, fed to the watcher in their order."""

import csv
from datetime import datetime

import pytest
import sqlalchemy as sa

from monitor.common.clock import HOUR
from tests.support.site import named_numbers

TYPES = {"NUMBER": "numeric(19)", "VARCHAR2": "varchar", "DATE": "timestamp(0)", "CLOB": "text"}
CAUSES = {3425: "504 5.5.2 <sender@example>: Sender address rejected", 161252: "ORA-00920"}
CAUSES[161290] = "ORA-00933"


def create_tables(engine, folder):
    with (folder / "columns-12c.csv").open() as file:
        columns = list(csv.DictReader(file))
    with engine.begin() as connection:
        for table in {column["table"] for column in columns}:
            own = [column for column in columns if column["table"] == table]
            listed = [
                f"{c['column']} {TYPES[c['type']]}{' not null' * int(c['mandatory'])}" for c in own
            ]
            key = ", ".join(c["column"] for c in own if c["primary_key"] == "1")
            connection.exec_driver_sql(
                f"create table {table} ({', '.join(listed)}, primary key ({key}))"
            )


def read_sessions(folder):
    with (folder / "snp_session.csv").open(encoding="utf-8", newline="") as file:
        return [{k.lower(): v or None for k, v in row.items()} for row in csv.DictReader(file)]


def insert(engine, row, now):
    """With its dates moved so that it ends `now`."""
    began, ended = (datetime.fromisoformat(row[key]) for key in ("sess_beg", "sess_end"))
    row = row | {"sess_beg": now - (ended - began), "sess_end": now, "log_level": 5, "sb_no": 1}
    names = ", ".join(row), ", ".join(f":{name}" for name in row)
    with engine.begin() as connection:
        connection.execute(sa.text("insert into snp_session ({}) values ({})".format(*names)), row)


@pytest.mark.parametrize("pause", [2, 2 * HOUR])
def test_all_twelve_failures_are_reported_with_their_true_causes(site, postgres, odi_sample, pause):
    url = postgres.new_database()
    engine = sa.create_engine(url)
    create_tables(engine, odi_sample)
    site.configure(repositories={"prod": {"url": url, "timezone": "Europe/Berlin"}})
    site.start()
    failures = set()
    for row in read_sessions(odi_sample):
        insert(engine, row, site.odi.date())
        failures |= {int(row["sess_no"])} if row["sess_status"] == "E" else set()
        site.run(pause if row["sess_status"] == "E" else 1)
    site.run(2 * HOUR)
    engine.dispose()

    assert len(failures) == 12
    assert failures <= set().union(*map(named_numbers, site.smtp.mails))
    alerts = [mail for mail in site.smtp.mails if "Error occurred" in mail.subject]
    for mail in alerts:
        number = int(mail.subject.partition("(")[2].partition(")")[0])
        assert number in failures
        assert mail.text.splitlines()[1].startswith(f"Cause: {CAUSES.get(number, 'ODI-17511')}")
    assert len(alerts) == 12 if pause > HOUR else len(site.smtp.mails) < 12
