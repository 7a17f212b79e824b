"""Runs `loadwatch` in a process that is killed outright at a chosen moment."""

import itertools
import multiprocessing
import os
import signal

from sqlalchemy.engine.default import DefaultDialect

from monitor.cli.app import main

_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(
    ["monitor.cli.app", "monitor.cli.drawing", "monitor.runner.runner", "psycopg", "pytest"]
)


def killed_at(point, folder, *arguments):
    """Whether it lived to be killed. The points are just before and just after every commit,
    of the journal and of the steps alike: nothing that lasts happens between them."""
    process = _FORKS.Process(target=_run, args=(point, folder, [*map(str, arguments)]))
    process.start()
    process.join()
    return process.exitcode == -signal.SIGKILL


def _run(point, folder, arguments):
    points, commit = itertools.count(), DefaultDialect.do_commit

    def pass_a_point():
        if next(points) == point:
            os.kill(os.getpid(), signal.SIGKILL)

    def do_commit(dialect, connection):
        pass_a_point()
        commit(dialect, connection)
        pass_a_point()

    DefaultDialect.do_commit = do_commit
    os.chdir(folder)
    main(arguments)
