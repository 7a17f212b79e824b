import json
import logging
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from monitor.cli.app import main
from tests.support.servers import MariaDB, Postgres
from tests.support.site import Site
from tests.support.smtp import SmtpServer

settings.register_profile(
    "seeded", derandomize=True, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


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

    def run(*arguments):
        capfd.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return Outcome(stop.value.code or 0, *capfd.readouterr())

    return run


@pytest.fixture
def site(tmp_path, smtp):
    """An ODI 12c repository on SQLite, with a configuration that mails its failures."""
    with closing(Site(tmp_path, smtp)) as made:
        yield made


@pytest.fixture(autouse=True)
def no_earlier_secrets(monkeypatch):
    """A process remembers every secret that it has loaded, and would mask it in later tests."""
    monkeypatch.setattr("monitor.common.masking._secrets", ())
