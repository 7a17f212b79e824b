"""One odd value must not stop a repository being read."""

from contextlib import closing

import pytest

from tests.support.site import Site, named_numbers


def is_read_despite(site, status, assignment):
    site.once()
    site.odi.session("ODD", status)
    with site.odi.engine.begin() as connection:
        connection.exec_driver_sql(f"update snp_session set {assignment}")
    number = site.odi.session("LOAD", "E")
    return {number} in map(named_numbers, site.once())


@pytest.mark.parametrize("status", "RE")
@pytest.mark.parametrize(
    "assignment",
    [
        *("sess_dur = ''", "sess_dur = -5", "sess_dur = 1e18", "parent_sess_no = 'NULL'"),
        *("nb_ins = 'n/a'", "nb_ins = ' '", "nb_ins = 9.5e18", "nb_run = 'x'"),
        *("sess_beg = '0001-01-01 00:00:00'", "sess_end = '9999-12-31 23:59:59'"),
        *("sess_end = 1700000000", "sess_end = 'soon'", "error_message = x'fffe'"),
    ],
)
def test_on_sqlite(site, status, assignment):
    assert is_read_despite(site, status, assignment)


@pytest.mark.parametrize(
    "assignment", ["sess_end = 'infinity'", "nb_ins = 9999999999999999999", "nb_ins = 'NaN'"]
)
def test_on_postgres(tmp_path, smtp, postgres, assignment):
    with closing(Site(tmp_path, smtp, url=postgres.new_database())) as site:
        assert is_read_despite(site, "D", assignment)
