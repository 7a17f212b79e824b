"""The daemon's HTTP server."""

import asyncio
import logging
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property

import uvicorn
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from monitor.common.errors import LoadwatchError
from monitor.watcher.web.metrics import CONTENT_TYPE, Metrics
from monitor.watcher.web.source import Source

log = logging.getLogger(__name__)

_NO_CONSOLE = (
    "Loadwatch serves /metrics, /healthz and /readyz. Set `http.password` for the console."
)


class Site:
    """Metrics and health for anybody, and the console while it has a password."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._metrics = Metrics(source)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        answer = await self._answer(Request(scope, receive))
        await answer(scope, receive, send)

    async def _answer(self, request: Request) -> ASGIApp:
        health, path = self._source.health, request.scope["path"]
        if path == "/metrics":
            return await self._scrape(request)
        if path == "/healthz":
            # The fault's text is for the log: this page needs no password.
            return _plain(503, "failing: see the log") if health.fault else _plain(200, "ok")
        if path == "/readyz":
            waiting = "reading" if health.leading else "standing by"
            return _plain(200, "ready") if health.ready else _plain(503, waiting)
        return self._console if self._source.config.http.password else _plain(404, _NO_CONSOLE)

    async def _scrape(self, request: Request) -> Response:
        scraper = _scraper(request)
        page, shown = await asyncio.to_thread(self._metrics.render, scraper)
        # A scraper that has timed out must still get its zeros.
        if (
            shown is not None
            and request.method == "GET"
            and (await request.receive())["type"] == "http.request"
        ):
            await asyncio.to_thread(self._metrics.scrapers.note, scraper, shown)
        return Response(page, media_type=CONTENT_TYPE)

    @cached_property
    def _console(self) -> ASGIApp:
        # Imported for its first visitor, so that an unused console costs no memory.
        from monitor.watcher.web.console.app import Console

        return Console(self._source).app


def _plain(status: int, text: str) -> Response:
    return PlainTextResponse(text + "\n", status)


def _scraper(request: Request) -> str:
    host = request.client.host if request.client else ""
    return f"{host} {request.headers.get('user-agent')} {request.scope['query_string']}"


class _Server(uvicorn.Server):
    """Sleeps until it is stopped, where uvicorn's own loop wakes ten times a second."""

    def __init__(self, config: uvicorn.Config) -> None:
        super().__init__(config)
        self.loop = asyncio.new_event_loop()
        self.stopping = asyncio.Event()

    async def main_loop(self) -> None:
        await self.stopping.wait()

    def run_on(self, listener: socket.socket) -> None:
        with asyncio.Runner(loop_factory=lambda: self.loop) as runner:
            runner.run(self.serve([listener]))


@contextmanager
def serving(source: Source) -> Iterator[int | None]:
    """Serve in a thread, and give the port."""
    listener = _listen(source)
    if listener is None:
        yield None
        return
    options = uvicorn.Config(
        Site(source),
        interface="asgi3",
        http="h11",
        ws="none",
        lifespan="off",
        log_config=None,
        log_level="error",
        access_log=False,
        timeout_graceful_shutdown=1,
    )
    server = _Server(options)
    thread = threading.Thread(target=server.run_on, args=[listener], name="http", daemon=True)
    with listener:
        port = listener.getsockname()[1]
        thread.start()
        try:
            yield port
        finally:
            server.loop.call_soon_threadsafe(server.stopping.set)
            thread.join(1)


def _listen(source: Source) -> socket.socket | None:
    http = source.config.http
    host, port = http.listen
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except (OSError, TypeError, UnicodeError) as error:
        reason = str(getattr(error, "strerror", None) or error).partition(" (")[0]
        text = f"Cannot listen on {host}:{port}: {reason}. Give `http.listen` another address."
        if "listen" in http.model_fields_set:
            raise LoadwatchError(text) from None
        # Nobody asked for this address, so it must not cost an alert.
        log.error("%s Watching goes on without metrics and console.", text)
        return None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
