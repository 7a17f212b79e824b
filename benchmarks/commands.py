"""Runs a `loadwatch` command, of this checkout or of another, and says what it cost."""

import argparse
import os
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile

from benchmarks.contenders import resident_megabytes

OURS = (sys.executable, "-m", "monitor")


@dataclass(frozen=True)
class Cost:
    """That of one process, with what it printed."""

    seconds: float
    processor_seconds: float
    megabytes: float
    output: bytes

    def __str__(self) -> str:
        times = f"{self.seconds:.2f} s ({self.processor_seconds:.2f} s of processor time)"
        return f"{times}, {self.megabytes:.0f} MB"

    def against(self, other: "Cost") -> str:
        by_processor = other.processor_seconds / self.processor_seconds
        return (
            f"{other.seconds / self.seconds:.2f}x as fast ({by_processor:.2f}x by processor time)"
        )


def run(config: Path, *arguments: str, program: Sequence[str] = OURS) -> Cost:
    with TemporaryFile() as output, TemporaryFile() as errors:
        started = time.perf_counter()
        process = subprocess.Popen(
            [*program, *arguments], cwd=config.parent, stdout=output, stderr=errors
        )
        # The peak that wait4 gives is at least the size of this process, which may be larger.
        megabytes = 0.0
        while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
            with suppress(IndexError):  # It has just ended.
                megabytes = resident_megabytes(process.pid, "VmHWM")
            time.sleep(0.005)
        _, status, usage = ended
        seconds = time.perf_counter() - started
        output.seek(0)
        errors.seek(0)
        if status:
            raise RuntimeError(f"{' '.join(arguments)} failed: {errors.read().decode()[-2000:]}")
        return Cost(seconds, usage.ru_utime + usage.ru_stime, megabytes, output.read())


def add_against(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--against",
        metavar="COMMAND",
        type=lambda path: (str(Path(path).resolve()),),
        help="Also time the command of another checkout: DIR/.venv/bin/loadwatch.",
    )
