"""Whatever happens, in whatever order: every failure is reported, and none twice."""

import re
import tempfile
from collections import Counter
from contextlib import suppress
from pathlib import Path

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, precondition, rule
from sqlalchemy import event

from monitor.common.clock import DAY, HOUR
from tests.support.site import Site
from tests.support.smtp import SmtpServer

NAMES = st.sampled_from(list("ABCDEFGH"))
CODES = st.sampled_from(["ORA-00942", "ORA-01555"])


class Crash(BaseException):
    pass


class Night(RuleBasedStateMachine):
    """Each failure's message has a serial number, by which it is found again in the mails."""

    def __init__(self):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        self.smtp = SmtpServer()
        self.smtp.start()
        self.site = Site(Path(self.folder.name), self.smtp, layout=self.layout)
        self.odi = self.site.odi
        self.rows = {self.odi.session("A", "E", ago=100 * DAY): "E"}
        self.failures = 0
        self.unread = {}  # By session number, the failure that no complete read has seen.
        self.optional = set()  # Overwritten or purged before that: the documented limit.
        self.readable = True
        self.site.start()

    def outcome(self, status, code, number):
        self.site.clock.now += 1
        if number in self.unread:
            self.optional.add(self.unread.pop(number))
        self.rows[number] = status
        if status == "E":
            self.failures += 1
            self.unread[number] = self.failures
        return f"{code}: failure #{self.failures}#"

    @precondition(lambda self: self.readable)
    @rule(name=NAMES, status=st.sampled_from("EEDR"), code=CODES, late=st.booleans())
    def new_session(self, name, status, code, late):
        free = (n for n in range(1, 9999) if n not in self.rows)
        number = next(free) if late else max(self.rows, default=0) + 1
        self.odi.session(name, status, cause=self.outcome(status, code, number), number=number)

    @precondition(lambda self: self.readable and set(self.rows.values()) - {"D"})
    @rule(data=st.data(), status=st.sampled_from("EEDR"), code=CODES)
    def end_or_restart(self, data, status, code):
        number = data.draw(st.sampled_from([n for n, s in self.rows.items() if s != "D"]))
        self.odi.change(number, status, cause=self.outcome(status, code, number))

    @precondition(lambda self: self.readable and self.rows)
    @rule(data=st.data(), everything=st.booleans())
    def purge(self, data, everything):
        for number in [*self.rows] if everything else [data.draw(st.sampled_from([*self.rows]))]:
            self.outcome("gone", "", number)
            self.odi.delete(sess_no=number)
            del self.rows[number]

    @rule()
    def repository_goes_or_returns(self):
        old, new = ("SNP_SESSION", "AWAY") if self.readable else ("AWAY", "SNP_SESSION")
        with self.odi.engine.begin() as connection:
            connection.exec_driver_sql(f"alter table {old} rename to {new}")
        self.readable = not self.readable

    @rule()
    def mail_server_goes_or_returns(self):
        self.smtp.stop() if self.smtp.controller else self.smtp.start()

    @rule(seconds=st.sampled_from([0.5, 20, 20, HOUR, 2 * DAY]))
    def time_passes(self, seconds):
        self.site.run(seconds)
        if self.readable and seconds >= HOUR:
            self.unread.clear()

    @rule(commits=st.integers(0, 5))
    def watcher_crashes(self, commits):
        remaining = iter(range(commits))

        def crash(connection):
            if next(remaining, None) is None:
                raise Crash

        engine = self.site.watcher.store.engine
        event.listen(engine, "commit", crash)
        with suppress(Crash):
            self.site.run(20)
        self.site.start()
        if self.readable:
            self.unread.clear()

    def teardown(self):
        try:
            if not self.readable:
                self.repository_goes_or_returns()
            if not self.smtp.controller:
                self.smtp.start()
            self.site.run(4 * HOUR, step=HOUR)
            named = Counter()
            for mail in {m.message["Message-ID"]: m for m in self.smtp.mails}.values():
                named.update(set(map(int, re.findall(r"failure #(\d+)#", mail.everything))))
            assert set(range(1, self.failures + 1)) - self.optional <= named.keys()
            assert set(named.values()) <= {1}
        finally:
            self.site.close()
            self.smtp.stop()
            self.folder.cleanup()


class On12c(Night):
    layout = "12c"


class OnTheMinimum(Night):
    layout = "minimum"


TestOn12c, TestOnTheMinimum = On12c.TestCase, OnTheMinimum.TestCase
TestOn12c.settings = TestOnTheMinimum.settings = settings(max_examples=25, stateful_step_count=40)
