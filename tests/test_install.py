"""Installs outside the checkout, as users do. Gathering the wheels needs a package index."""

import os
import shutil
import subprocess
import venv
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
SHIPPED_AS = {
    "monitor": "monitor",
    "queries": "monitor/queries",
    "templates": "monitor/templates",
    "config": "monitor/examples",
}


def run(*command, cwd):
    environment = {k: v for k, v in os.environ.items() if k not in ("PYTHONPATH", "VIRTUAL_ENV")}
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done.stdout


def assert_whole(shipped, sources):
    wanted = {
        f"{SHIPPED_AS[top]}/{rest}"
        for top, _, rest in (name.partition("/") for name in sources)
        if top in SHIPPED_AS
    }
    assert {name for name in shipped if name.startswith("monitor/")} == wanted


def assert_demo_runs(folder):
    assert "Error occurred on" in run(folder / "venv/bin/loadwatch", "demo", cwd=folder)


@pytest.mark.timeout(600)
def test_it_installs_whole_from_a_folder_of_wheels_and_from_git(tmp_path):
    listed = run("git", "ls-files", "--cached", "--others", "--exclude-standard", cwd=ROOT)
    sources = [name for name in listed.splitlines() if (ROOT / name).is_file()]
    source = tmp_path / "source"
    for name in sources:
        (source / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, source / name)
    author = "-c", "user.name=Test", "-c", "user.email=test@example.com"
    for command in (["init"], ["add", "."], [*author, "commit", "-m", "All"]):
        run("git", *command, cwd=source)
    (source / "config/examples/tried.db").touch()
    venv.create(tmp_path / "venv", with_pip=True)
    pip = tmp_path / "venv/bin/pip"

    run(pip, "wheel", ".[oracle]", "-w", tmp_path / "wheels", cwd=source)
    [wheel] = (tmp_path / "wheels").glob("loadwatch-*.whl")
    with zipfile.ZipFile(wheel) as archive:
        assert_whole(archive.namelist(), sources)
    offline = "--no-index", "--find-links", "wheels", "--no-compile"
    run(pip, "install", *offline, "loadwatch[oracle]", cwd=tmp_path)
    assert_demo_runs(tmp_path)

    run(pip, "uninstall", "--yes", "loadwatch", cwd=tmp_path)
    run(pip, "install", "--no-compile", f"git+{source.as_uri()}", cwd=tmp_path)
    shutil.rmtree(source)
    [packages] = (tmp_path / "venv/lib").glob("*/site-packages")
    installed = [f for f in packages.glob("monitor/**/*") if f.is_file() and f.suffix != ".pyc"]
    assert_whole([file.relative_to(packages).as_posix() for file in installed], sources)
    assert_demo_runs(tmp_path)
