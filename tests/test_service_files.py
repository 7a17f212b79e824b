"""The systemd unit and the container files, as far as they can be checked without running them."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from monitor.watcher.config import load_watcher_config
from tests.support.servers import program

CONFIG = Path(__file__).parents[1] / "config"
SERVICES = yaml.safe_load((CONFIG / "docker/compose.yaml").read_text())["services"]


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd is not installed")
def test_systemd_accepts_the_unit_and_finds_it_hardened(tmp_path):
    unit = tmp_path / "loadwatch.service"
    shipped = (CONFIG / "systemd" / unit.name).read_text()
    unit.write_text(shipped.replace("/opt/loadwatch", sys.prefix))
    verdict = subprocess.run(["systemd-analyze", "verify", unit], capture_output=True, text=True)
    assert verdict.returncode == 0
    assert unit.name not in verdict.stderr
    subprocess.run(
        ["systemd-analyze", "security", "--offline=1", "--threshold=20", unit], check=True
    )


def mounts(service):
    pairs = (volume.split(":")[:2] for volume in service["volumes"])
    return {inside: CONFIG / "docker" / outside for outside, inside in pairs if "/" in outside}


def test_compose_mounts_files_that_exist_and_a_configuration_that_loads():
    missing = [
        p for service in SERVICES.values() for p in mounts(service).values() if not p.exists()
    ]
    assert missing == []
    folder = mounts(SERVICES["loadwatch"])["/etc/loadwatch"]
    config = load_watcher_config(folder / "loadwatch.yaml", {"ODI_PASSWORD": "a password"})
    assert f"state:{config.state.file.parent}" in SERVICES["loadwatch"]["volumes"]


def test_prometheus_accepts_its_files_as_they_are_mounted(tmp_path):
    for inside, outside in mounts(SERVICES["prometheus"]).items():
        shutil.copy(outside, tmp_path / Path(inside).name)
    subprocess.run(
        [program("promtool"), "check", "config", tmp_path / "prometheus.yml"], check=True
    )
