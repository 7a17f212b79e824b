from contextlib import ExitStack

import httpx
import pytest

from monitor.watcher.web.server import serving


class Served:
    """What the daemon would serve of a site's watcher, which the test steps by hand."""

    def __init__(self, site):
        self.site, self.clock = site, site.clock

    config = property(lambda self: self.site.watcher.config)
    store = property(lambda self: self.site.watcher.store)
    health = property(lambda self: self.site.watcher.health)


@pytest.fixture
def serve(site):
    """Starts, or restarts, the site's watcher with its HTTP server. Gives a client."""
    with ExitStack() as stack:

        def start(site=site):
            stack.close()
            site.start()
            port = stack.enter_context(serving(Served(site)))
            client = httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False)
            return stack.enter_context(client)

        yield start
