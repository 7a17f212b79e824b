import threading
import uuid
from functools import partial
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest

from tests.runner.project import Project
from tests.support.servers import PATIENCE


@pytest.fixture(autouse=True)
def stops_are_waited_for(monkeypatch):
    monkeypatch.setattr("monitor.runner.runner._STOP_WAIT_SECONDS", PATIENCE)


@pytest.fixture
def project(tmp_path, cli):
    made = Project(tmp_path, cli)
    yield made
    made.close()


@pytest.fixture
def on_postgres(tmp_path, cli, postgres):
    """A project whose journal is in a schema of its own."""
    schema = f"journal_{uuid.uuid4().hex[:12]}"
    postgres.execute(f"create schema {schema}")
    made = Project(tmp_path, cli, {"url": postgres.url("postgres"), "schema": schema})
    yield made
    made.close()


@pytest.fixture(params=["project", "on_postgres"], ids=["sqlite", "postgres"])
def anywhere(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def web():
    """A web service on loopback that keeps its `requests`. Only /missing is not found."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            server.requests.append((self.command, self.path, self.headers, body))
            self.send_response(404 if self.path == "/missing" else 200)
            self.end_headers()
            self.wfile.write(b"answer")

        do_POST = do_GET

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


class StepClock:
    """Stands in for the event loop, as far as the timeouts of plan steps use it."""

    def __init__(self):
        self.now, self._timers = 0, []

    def time(self):
        return self.now

    def call_later(self, seconds, call, *arguments):
        at = self.now + seconds
        timer = SimpleNamespace(when=lambda: at, fire=partial(call, *arguments))
        timer.cancel = lambda: setattr(timer, "fire", None)
        self._timers.append(timer)
        return timer

    def advance(self, seconds):
        self.now += seconds
        for timer in list(self._timers):
            if (fire := timer.fire) and timer.when() <= self.now:
                timer.cancel()
                fire()


@pytest.fixture
def step_clock(monkeypatch):
    """A plan step times out only when the test lets its time pass."""
    clock = StepClock()
    loops = SimpleNamespace(get_running_loop=lambda: clock)
    monkeypatch.setattr("monitor.runner.engine.step_timeout.asyncio", loops)
    return clock
