"""Jobs that have left the memory are the same jobs when they run again."""

import pytest
import sqlalchemy as sa

from monitor.common.clock import HOUR
from monitor.watcher.backtest.replay import replay
from monitor.watcher.config import load_to_watch
from monitor.watcher.state.store import Store
from monitor.watcher.state.tables import jobs


@pytest.mark.parametrize("room", [0, 2, 1000])
def test_alerts_totals_and_replays_are_the_same_however_few_jobs_fit(site, monkeypatch, room):
    monkeypatch.setattr("monitor.watcher.evaluation.jobs.MOST_CACHED", room)
    site.rules(
        {"kind": "error"},
        {"kind": "duration", "longer_than": "30m"},
        {"kind": "deadline", "within": "2h", "match": {"name": "DUE*"}},
    )
    site.start()
    site.odi.sessions(["A", "B", "C", "DUE_1"], "D")
    failed = site.odi.session("A", "E")
    mails = site.run(60)
    site.odi.sessions(["B", "C", "D"], "D")
    slow = site.odi.session("B", "R")
    mails += site.run(HOUR, HOUR / 2)
    site.stop()
    site.start()
    recovered = site.odi.session("A", "D")
    mails += site.run(60) + site.run(HOUR)

    subjects = [
        f"[prod] Error occurred on session : A({failed})",
        f"[prod] Still running: B({slow})",
        f"[prod] Recovered: A({recovered})",
        "[prod] Deadline missed by session : DUE_1",
    ]
    assert [mail.subject for mail in mails] == subjects
    config = load_to_watch(site.path)
    assert [mail.subject for mail in replay(config, 3 * HOUR, site.clock.now).mails] == subjects
    with Store(config.state) as store, store.reading() as connection:
        stored = connection.execute(sa.select(jobs.c.name, jobs.c.done, jobs.c.failed)).all()
    assert sorted(stored) == [("A", 2, 1), ("B", 2, 0), ("C", 2, 0), ("D", 1, 0), ("DUE_1", 1, 0)]
