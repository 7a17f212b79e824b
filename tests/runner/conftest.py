import threading
import uuid
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tests.runner.project import Project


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
