"""Runs a child process for a step: keeps its output, books its counts, and ends it on a stop."""

import os
import queue
import re
import subprocess
import threading
from collections import deque
from collections.abc import Mapping, Sequence
from io import BufferedIOBase
from pathlib import Path

from monitor.common.error_lines import error_line
from monitor.runner import subprocesses
from monitor.runner.steps.base import StepFailed, StepRun
from monitor.runner.values import COUNTERS

COUNT_LINE = "::loadwatch"
_COUNT = re.compile(rf"\b({'|'.join(COUNTERS)})=(\d{{1,15}})\b")
_LINES_KEPT = 1000
_LONGEST_LINE = 2000
_LINES_IN_ERROR = 20
_LINES_SEARCHED = 100


def run_subprocess(
    run: StepRun, label: str, arguments: Sequence[str], folder: Path, env: Mapping[str, str]
) -> None:
    session_no = str(run.bind("session.no"))
    try:
        process = subprocess.Popen(
            arguments,
            cwd=folder,
            env={
                **os.environ,
                **env,
                "LOADWATCH_SESSION_NO": session_no,
                subprocesses.SESSION_ID_VARIABLE: run.session_id,
            },
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,  # Ctrl-C is for the runner, which stops its children itself.
        )
    except OSError as error:
        raise StepFailed(f"Cannot start {label}: {error.strerror}: {error.filename}") from None
    lines: deque[str] = deque(maxlen=_LINES_KEPT)
    reports: queue.SimpleQueue[str] = queue.SimpleQueue()
    reader = threading.Thread(target=_read, args=(process.stdout, lines, reports), daemon=True)
    reader.start()

    def book_counts() -> None:
        while not reports.empty():
            run.count(**{name: int(number) for name, number in _COUNT.findall(reports.get())})
        run.count()

    cut_short = threading.Event()

    def end() -> None:
        if process.returncode is None:
            cut_short.set()
            subprocesses.end_processes(run.session_id, process.pid)

    with run.cancel_scope.cancelling(end):
        try:
            # A process that it left in the background may hold the pipe open for ever.
            while reader.is_alive() and process.poll() is None:
                reader.join(0.2)
                book_counts()
        except BaseException:
            end()
            raise
        finally:
            status = process.wait()
    reader.join(0.2)
    book_counts()
    output = list(lines.copy())
    run.note("\n".join(output))
    if cut_short.is_set():
        run.check_stop()  # A program that leaves politely may well exit with 0.
    if status != 0:
        how = f"exited with status {status}" if status > 0 else f"was killed by signal {-status}"
        said = [line for line in output if line.strip()]
        tail = said[-_LINES_IN_ERROR:]
        # A program often cleans up after its error, so its last line may not be the cause.
        cause = error_line(said[-_LINES_SEARCHED:]) or "".join(said[-1:])
        summary = f"{label} {how}: {cause.strip()}" if cause else f"{label} {how}."
        raise StepFailed("\n".join([summary, *(tail if len(tail) > 1 else ())]), str(status))


def _read(pipe: BufferedIOBase, lines: deque[str], reports: queue.SimpleQueue[str]) -> None:
    with pipe:
        while raw := pipe.readline(_LONGEST_LINE):
            line = raw.decode(errors="replace").rstrip()
            if line.startswith(COUNT_LINE):
                reports.put(line)
            else:
                lines.append(line)
