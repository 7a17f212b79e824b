"""The example with three teams, a second line and the business."""

import shutil
import time
from pathlib import Path

import pytest

from monitor.common.clock import HOUR, MINUTE
from monitor.watcher.config import load_to_watch
from monitor.watcher.daemon.watcher import watch_once
from tests.support.site import zone_where_it_is

EXAMPLE = Path(__file__).parents[2] / "config" / "examples" / "on-call"


@pytest.fixture
def watch(tmp_path, smtp, cli):
    """The example in a zone where it is about two at night. Gives subjects by receiver."""
    shutil.copytree(EXAMPLE, tmp_path, dirs_exist_ok=True)
    path = tmp_path / "loadwatch.yaml"
    text = path.read_text().replace("port: 8025", f"port: {smtp.port}")
    path.write_text(text.replace("Europe/Berlin", zone_where_it_is(2)))

    def once(later=0):
        seen = len(smtp.mails)
        if later:
            watch_once(load_to_watch(path), None, lambda: time.time() + later)
        else:
            assert cli("watch", "--once").status == 0
        subjects = {m.recipients[0].partition("@")[0]: m.subject for m in smtp.mails[seen:]}
        assert len(subjects) == len(smtp.mails) - seen
        return subjects

    assert cli("check").status == 0
    assert once() == {}
    return once


def test_an_unanswered_failure_goes_up_and_everybody_hears_the_end(watch, cli, smtp):
    assert cli("run", "NIGHTLY", "--var", "BROKEN=finance").status == 1
    assert watch().keys() == {"finance-etl", "platform"}
    assert "Escalated: Error occurred on session : FIN_LEDGER" in watch(21 * MINUTE)["dba"]
    assert watch(61 * MINUTE).keys() == {"head-of-data"}
    assert "ledger is locked" in smtp.mails[-2].text
    assert "ledger is locked" not in smtp.mails[-1].everything
    assert cli("run", "NIGHTLY").status == 0
    ends = watch(62 * MINUTE)
    assert "The warehouse was ready at 0" in ends.pop("analysts")
    assert ends.keys() == {"finance-etl", "platform", "dba", "head-of-data"}
    assert all("Recovered" in subject for subject in ends.values())


def test_an_acknowledged_failure_stays_with_its_team_and_is_in_its_summary(watch, cli, smtp):
    cli("run", "NIGHTLY", "--var", "BROKEN=sales")
    assert watch().keys() == {"sales-etl", "platform"}
    assert cli("ack", 1, "--by", "Ann", "--comment", "asked for the file").status == 0
    assert watch(2 * HOUR) == {}
    morning = watch(6 * HOUR)
    assert "Deadline missed" in morning["platform"]
    assert morning["finance-etl"].endswith("Summary (finance): 0 failed, 0 open")
    assert morning["sales-etl"].endswith("Summary (sales): 1 failed, 1 open")
    assert any(
        "Acknowledged by Ann" in mail.text for mail in smtp.mails if "(sales)" in mail.subject
    )
    assert "Escalated: Deadline missed" in watch(6 * HOUR + 16 * MINUTE)["dba"]
