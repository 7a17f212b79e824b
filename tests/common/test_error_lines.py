import pytest

from monitor.common.error_lines import error_line


@pytest.mark.parametrize(
    ("output", "wanted"),
    [
        ("Starting|ERROR: no such table|Cleaning up", 1),
        ("Starting|cp: cannot stat 'a'|Cleaning up|Job failed", 1),
        ("WARNING: invalid locale|psql: error: connection refused|Done", 1),
        ("0 errors so far|Upload failed|Cleaning up", 1),
        ("Traceback:|  log('ERROR: x')|KeyError: 'sku'", 2),
        ("Loaded 5 rows, errors: 0|Cleaning up", None),
    ],
)
def test_the_error_is_found_among_other_lines(output, wanted):
    lines = output.split("|")
    assert error_line(lines) == (None if wanted is None else lines[wanted])
