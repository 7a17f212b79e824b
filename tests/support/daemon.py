"""The daemon in the test's own process."""

import threading
from contextlib import contextmanager

from monitor.watcher.daemon.daemon import Daemon
from tests.support.servers import wait_for


@contextmanager
def running(site, *, until_ready=True, **options):
    daemon = Daemon(site.path, **options)
    thread = threading.Thread(target=daemon.run)
    thread.start()
    try:
        wait_for(lambda: daemon.health.ready or not until_ready)
        yield daemon
    finally:
        daemon.stop()
        thread.join()
