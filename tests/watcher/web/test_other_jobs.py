"""The sums of the jobs without a series are partly kept between scrapes, and are never stale."""

from contextlib import closing
from random import Random

import pytest

from monitor.watcher.state.job_series import JobsWithoutSeries
from monitor.watcher.web.series_limit import SeriesLimit
from tests.support.site import Site

HOUR = 3600


@pytest.mark.parametrize("seed", range(4))
def test_kept_sums_equal_fresh_ones(request, tmp_path, smtp, seed):
    random = Random(seed)
    with closing(Site(tmp_path, smtp)) as site:
        if seed % 2:
            site.configure(state=request.getfixturevalue("postgres").new_database())
        site.odi.sessions([f"JOB_{n}" for n in range(8)], "D", ago=HOUR)
        site.start()
        store = site.watcher.store
        limit = SeriesLimit(store)
        for _ in range(40):
            name, ago = f"JOB_{random.randrange(30)}", random.choice([0, 0, 2 * HOUR])
            site.odi.session(name, random.choice("DDER"), ago=ago, rows=random.randrange(100))
            site.run(random.choice([1, 1, 1, 60, 2 * HOUR, 30 * HOUR]))
            found = limit.assignment(["prod"], 3, site.clock())
            own = [its.job for its in found.own]
            with store.snapshot() as connection:
                # At the beginning of time no job has been resting.
                assert found.others == JobsWithoutSeries().read(connection, ["prod"], own, 0)
