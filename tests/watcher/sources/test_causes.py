import pytest
from hypothesis import given
from hypothesis import strategies as st

from monitor.watcher.sources.odi.causes import LONGEST_CAUSE, cause_of

LEVELS = "ODI-1217: 会话 LOAD (7) 失败, 返回代码为 1。\nODI-1226: 步骤 MAP 在 1 次尝试之后失败。\n"
FRAME = "\tat oracle.jdbc.driver.T4C.run(T4C.java:1)\n"


@pytest.mark.parametrize(
    ("rest", "cause"),
    [
        (
            f"Caused By: java.sql.SQLException: ORA-00942: 表或视图不存在\n{FRAME}",
            "ORA-00942: 表或视图不存在",
        ),
        (
            "Caused By: java.sql.SQLException: ORA-06550: line 1, column 7:\r\n"
            "PLS-00201: identifier 'P' must be declared\r\nORA-06550: line 1",
            "PLS-00201: identifier 'P' must be declared",
        ),
        (
            "Caused By: java.sql.SQLException: ORA-12801: error in server P1 ORA-01652: no temp "
            "at oracle.jdbc.driver.T4C.run(T4C.java:1)",
            "ORA-01652: no temp",
        ),
        ('Caused By: java.lang.Exception: ODI-17511: Kein Wert "V"', 'ODI-17511: Kein Wert "V"'),
        (
            "Caused By: com.microsoft.sqlserver.jdbc.SQLServerException: Cannot reach host db\n"
            f"{FRAME}Caused by: java.net.ConnectException: refused",
            "Cannot reach host db",
        ),
        (
            f"Caused By: javax.mail.SendFailedException: Invalid Addresses;\n{FRAME}"
            "Caused by: com.sun.mail.smtp.SMTPAddressFailedException: 504 Sender rejected",
            "504 Sender rejected",
        ),
        (f"Caused By: java.lang.NullPointerException\n{FRAME}", "NullPointerException"),
        (
            "Caused By: org.apache.bsf.BSFException: exception from Jython:\n"
            'Traceback (most recent call last):\n  File "<string>", line 3\nIOError: no file x.csv',
            "IOError: no file x.csv",
        ),
        ("Caused By: Nothing was loaded\nmore", "Nothing was loaded"),
        (
            "Caused By: java.sql.SQLException: Listener refused the connection:\n"
            "ORA-12514, TNS:listener does not know of the service",
            "ORA-12514, TNS:listener does not know of the service",
        ),
        ("disk full", "disk full"),
    ],
)
def test_the_cause_is_found_by_its_codes(rest, cause):
    found = cause_of(LEVELS + rest)
    assert (found.text, found.vague) == (cause, False)


def test_levels_alone_name_no_cause():
    assert cause_of(LEVELS).vague
    assert cause_of("").vague


def test_like_failures_share_a_key_and_unlike_ones_do_not():
    def key(text):
        return cause_of(f"{LEVELS}Caused By: {text}").key

    assert key("ORA-20001: no day 20270101 in C$_0A1") == key(
        "ORA-20001: no day 20270102 in C$_0FF"
    )
    assert key("No route (CONNECTION_ID=aB+x==)") == key("No route (CONNECTION_ID=Zq/w==)")
    assert key("T4CConnection@1b6d3586 is closed") == key("T4CConnection@7fa0c2de is closed")
    assert key("ORA-20001: no day") != key("ORA-20002: no day")
    assert key('ORA-00904: "A": invalid') != key('ORA-00904: "B": invalid')


PIECES = st.sampled_from(
    [
        *(LEVELS, FRAME, "Caused By: ", "Caused by: ", "ORA-06512: ", "ORA-00001: ", "ODI-17511"),
        *("java.lang.Exception", ": ", "\n", "\r", "'", "=(", "a." * 900, " " * 900, "x" * 2500),
        "Traceback (most recent call last):\n",
    ]
)


@given(st.lists(PIECES | st.text(max_size=20), max_size=30).map("".join))
def test_any_text_gives_one_short_line(message):
    cause = cause_of(message)
    assert len(cause.text) <= LONGEST_CAUSE
    assert len(cause.text.splitlines()) <= 1
    assert all(code in message for code in cause.codes)
