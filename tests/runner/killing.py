"""Runs `loadwatch` in a process that is killed outright, or stopped, at a chosen moment."""

import itertools
import multiprocessing
import os
import signal

from sqlalchemy.engine.default import DefaultDialect

from monitor.cli.app import main
from monitor.runner.cancellation import Stop
from monitor.runner.runner import Runner

_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(
    ["monitor.cli.app", "monitor.cli.drawing", "monitor.runner.runner", "psycopg", "pytest"]
)


def killed_at(point, folder, *arguments):
    """Whether it lived to be killed. The points are just before and just after every commit,
    of the journal and of the steps alike: nothing that lasts happens between them."""
    process = _FORKS.Process(target=_run, args=(point, "kill", folder, [*map(str, arguments)]))
    process.start()
    process.join()
    return process.exitcode == -signal.SIGKILL


def stopped_at(point, how, folder, *arguments):
    """As `killed_at`, where `how` is "kill", "stop" or "stop now"."""
    process = _FORKS.Process(target=_run, args=(point, how, folder, [*map(str, arguments)]))
    process.start()
    process.join()


def _run(point, how, folder, arguments):
    runners, enter = [], Runner.__enter__
    Runner.__enter__ = lambda runner: runners.append(runner) or enter(runner)
    points, commit = itertools.count(), DefaultDialect.do_commit

    def pass_a_point():
        if next(points) != point:
            return
        if how == "kill":
            os.kill(os.getpid(), signal.SIGKILL)
        runners[0].cancel_scope.stop(Stop.because("by the test", immediate=how == "stop now"))

    def do_commit(dialect, connection):
        pass_a_point()
        commit(dialect, connection)
        pass_a_point()

    DefaultDialect.do_commit = do_commit
    os.chdir(folder)
    main(arguments)
