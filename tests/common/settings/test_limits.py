"""Input past a stated limit is refused, in a process that has little memory and little time."""

import resource
import subprocess
import sys

import pytest

from monitor.common.settings.document import (
    DEEPEST_NESTING,
    LARGEST_FILE,
    MOST_VALUES,
    read_document,
)

MEMORY = 600 * 2**20
CPU_SECONDS = 30


def aliases(first, wrap):
    levels = (f"a{n}: &a{n} {wrap % ', '.join([f'*a{n - 1}'] * 9)}" for n in range(1, 40))
    return "\n".join([f"a0: &a0 {first}", *levels])


def chain(length):
    return "\n".join(["a0: &a0 [x]", *(f"a{n}: &a{n} [*a{n - 1}]" for n in range(1, length))])


def cap():
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY, MEMORY))
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))


def checked(path):
    command = [sys.executable, "-m", "monitor", "check", "-c", path]
    return subprocess.run(command, capture_output=True, text=True, preexec_fn=cap)


CASES = {
    "brackets": (lambda: "a: " + "[" * 1_000_000, f"more than {DEEPEST_NESTING} deep"),
    "nesting by aliases": (lambda: chain(1000), f"more than {DEEPEST_NESTING} deep"),
    "aliases": (lambda: aliases("[x]", "[%s]"), "counting aliases"),
    "merges": (lambda: aliases("{k: v}", "{<<: [%s]}"), "counting aliases"),
    "a long text, aliased": (
        lambda: f"a: &a {'x' * 2**20}\nmask: [{'*a, ' * 100_000}]",
        "counting aliases",
    ),
    "values": (lambda: f"a: [{'x,' * (MOST_VALUES + 1)}]", f"more than {MOST_VALUES:,} values"),
    "mistakes": (lambda: "".join(f"k{n}: v\n" for n in range(50_000)), "more mistakes"),
    "repeated keys": (lambda: "k: v\n" * 900_000, "more mistakes"),
}


@pytest.mark.parametrize("case", CASES)
def test_a_file_past_a_limit_is_refused(tmp_path, case):
    content, expected = CASES[case]
    (path := tmp_path / "loadwatch.yaml").write_text(content())
    result = checked(path)
    assert result.returncode == 2
    assert expected in result.stderr
    assert len(result.stderr) < 100_000


@pytest.mark.parametrize(
    ("name", "expected"), [("loadwatch.yaml", f"{LARGEST_FILE >> 20} MB"), ("secret", "64 kB")]
)
def test_a_huge_file_is_not_read_to_its_end(tmp_path, name, expected):
    (path := tmp_path / "loadwatch.yaml").write_text("state: ${file:secret}")
    with (tmp_path / name).open("wb") as file:
        file.truncate(4 * MEMORY)
    result = checked(path)
    assert (result.returncode, f"larger than {expected}" in result.stderr) == (2, True)


def test_nesting_up_to_the_limit_is_read(tmp_path):
    (path := tmp_path / "deep.yaml").write_text("[" * DEEPEST_NESTING + "]" * DEEPEST_NESTING)
    assert str(read_document(path).data).count("[") == DEEPEST_NESTING
