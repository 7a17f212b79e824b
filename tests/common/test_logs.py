import json
import logging

import pytest

from monitor.common.logs import start_logging

MESSAGE = "Sent 'A\nforged line\x1b[2J' with password=hunter22"


@pytest.fixture
def log_as(monkeypatch, capsys):
    monkeypatch.setattr(logging.getLogger(), "handlers", [])
    logger = logging.getLogger("monitor")
    level = logger.level

    def log(choice):
        monkeypatch.setenv("LOADWATCH_LOG", choice)
        start_logging()
        logger.debug("Detail")
        logger.info("%s", MESSAGE)
        return capsys.readouterr().err.splitlines()

    yield log
    logger.setLevel(level)


def test_an_event_is_one_plain_line_without_secrets(log_as):
    [line] = log_as("")
    assert line.endswith("INFO    Sent 'A forged line [2J' with password=***")


def test_json_keeps_the_text_and_debug_adds_detail(log_as):
    events = [json.loads(line) for line in log_as("json,debug")]
    assert [(event["level"], event["message"]) for event in events] == [
        ("debug", "Detail"),
        ("info", MESSAGE.replace("hunter22", "***")),
    ]
