import json
import logging
import time
from contextlib import closing
from dataclasses import dataclass
from importlib import import_module
from itertools import count
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from hypothesis.internal.conjecture import providers

from monitor.cli.app import main
from monitor.common.mail import oauth
from monitor.watcher.sources.odi import rows
from tests.support.servers import PATIENCE, MariaDB, Postgres
from tests.support.site import FakeClock, Site
from tests.support.smtp import SmtpServer

settings.register_profile(
    "seeded", derandomize=True, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
# Hypothesis also draws the constants of every module loaded so far, which earlier tests decide.
providers._get_local_constants = providers.Constants

_REAL_TIME = time.time
# They keep `time.time` as a default. Imported in a test that has replaced it, they would keep that.
for _name in ("runner.runner", "watcher.daemon.daemon"):
    import_module(f"monitor.{_name}")


@dataclass
class _StoppedTime:
    """A library that is first imported meanwhile may keep it, and then gets the real time."""

    now: float

    def __call__(self):
        return self.now if time.time is self else _REAL_TIME()


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as server:
        yield server


@pytest.fixture(scope="session")
def mariadb():
    with MariaDB() as server:
        yield server


@pytest.fixture
def smtp():
    with SmtpServer() as server:
        yield server


@pytest.fixture(scope="session")
def odi_sample():
    """A folder of real ODI data, which its licences keep outside the project."""
    folder = Path(__file__).parents[2] / "shared" / "odi-sample"
    if not folder.is_dir():
        pytest.skip("the real ODI sample is not beside the checkout")
    return folder


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def cli(capfd, tmp_path, monkeypatch):
    """Runs `loadwatch ARGUMENTS...` in this process, in the test's own folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("LOADWATCH_CONFIG", raising=False)

    # Commands set up logging to this test's standard error.
    monkeypatch.setattr(logging.root, "handlers", [])

    moments = count(FakeClock.START + 0.01, 0.01)

    def run(*arguments):
        capfd.readouterr()
        with pytest.raises(SystemExit) as stop, monkeypatch.context() as patch:
            if FakeClock.is_in_use and time.time is _REAL_TIME:
                patch.setattr("time.time", _StoppedTime(next(moments)))
            main([str(argument) for argument in arguments])
        return Outcome(stop.value.code or 0, *capfd.readouterr())

    return run


@pytest.fixture
def site(tmp_path, smtp):
    """An ODI 12c repository on SQLite, with a configuration that mails its failures."""
    with closing(Site(tmp_path, smtp)) as made:
        yield made


@pytest.fixture(autouse=True)
def fresh_process(monkeypatch):
    """Undoes what earlier tests have left: secrets to mask, tokens, warnings given, a log level."""
    monkeypatch.setattr("monitor.common.masking._secrets", ())
    oauth._tokens.clear()
    rows._warn_once.cache_clear()
    logging.getLogger("monitor").setLevel(logging.NOTSET)


@pytest.fixture(autouse=True)
def first_poll_knows_the_indexes(monkeypatch):
    """Otherwise the machine's speed would decide which statements it sends."""
    monkeypatch.setattr("monitor.watcher.sources.odi.reader._FIRST_SURVEY_WAIT", PATIENCE)


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    """Before any fixture, as one of a wider scope may make a clock."""
    FakeClock.is_real = item.get_closest_marker("real_clock") is not None
    FakeClock.is_in_use = False
