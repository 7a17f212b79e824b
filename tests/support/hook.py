"""A real HTTP server that keeps what it is sent and can be told to refuse."""

import json
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl

DRIP = "drip"


@dataclass
class Request:
    path: str
    headers: dict
    body: str

    @property
    def json(self):
        return json.loads(self.body)

    @property
    def form(self):
        return dict(parse_qsl(self.body))


class Hook:
    def __init__(self, tls=None):
        self.offered = []  # Every request, the refused ones too.
        self.accepted = []
        self.replies = []  # Each (status, text), or DRIP, is used once, in order.
        self.usual = 200, "{}"
        self.filter = lambda request: None  # Gives a reply for the requests that it dislikes.
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.hook = self
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.place = f"127.0.0.1:{self._server.server_port}"
        self.url = f"{'https' if tls else 'http'}://{self.place}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        hook = self.server.hook
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        request = Request(self.path, {k.lower(): v for k, v in self.headers.items()}, body)
        hook.offered.append(request)
        reply = hook.replies.pop(0) if hook.replies else hook.filter(request) or hook.usual
        if reply == DRIP:
            return self._drip()
        status, text = reply
        if status < 300:
            hook.accepted.append(request)
        self.send_response(status)
        self.send_header("Location", "/elsewhere")
        self.send_header("Content-Length", str(len(text.encode())))
        self.end_headers()
        return self.wfile.write(text.encode())

    do_GET = do_POST

    def _drip(self):
        """An answer that is never silent for long, and never ends."""
        with suppress(OSError):
            self.wfile.write(b"HTTP/1.1 200 OK\r\nX-Slow: ")
            while True:
                self.wfile.write(b".")
                time.sleep(0.05)

    def log_message(self, *_):
        pass
