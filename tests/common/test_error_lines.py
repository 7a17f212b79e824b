import pytest

from monitor.common.error_lines import error_line, last_word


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


@pytest.mark.parametrize(
    ("lines", "word"),
    [
        (["The ledger is still open", "Cleaning up...", "03:00 Done."], "The ledger is still open"),
        (["Cleaning up", "Done"], "Done"),
        ([], ""),
    ],
)
def test_tidying_up_is_not_a_programs_last_word(lines, word):
    assert last_word(lines) == word
