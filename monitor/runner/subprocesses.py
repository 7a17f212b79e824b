"""Operating-system processes: telling whether one is gone, and ending a session's own."""

import os
import socket
import time
from contextlib import suppress

import psutil

SESSION_ID_VARIABLE = "LOADWATCH_SESSION_ID"
"""Every child process inherits this variable, so it can be found when its runner is dead."""

_GRACE_SECONDS = 2


def machine() -> str:
    """Names the space in which process ids mean something: one boot of a host or container."""
    first = psutil.Process(psutil.pids()[0])
    return f"{socket.gethostname()}/{first.create_time():.2f}"


def is_gone(pid: int) -> bool:
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
    except psutil.AccessDenied:
        return False


def end_processes(session_id: str, *pids: int) -> None:
    """Ends a session's processes and the given ones, with descendants: politely, then by force."""
    asked = _processes_of(session_id, pids)
    for process in asked:
        with suppress(psutil.Error):
            process.terminate()
    for _ in range(_GRACE_SECONDS * 50):
        if all(is_gone(process.pid) for process in asked):
            break
        time.sleep(0.02)
    for process in asked | _processes_of(session_id, ()):
        with suppress(psutil.Error):
            process.kill()


def _processes_of(session_id: str, pids: tuple[int, ...]) -> set[psutil.Process]:
    found = set()
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.pid in pids or process.environ().get(SESSION_ID_VARIABLE) == session_id:
                found |= {process, *process.children(recursive=True)}
    return {process for process in found if process.pid != os.getpid()}
