"""The page for the business: which deadlines are met, and when the rest are expected.

The browser asks for its password, so it needs no form and no cookie.
"""

import base64
import logging

from sqlalchemy.exc import SQLAlchemyError
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.routing import Route

from monitor.common.database import explain
from monitor.watcher.settings.http import StatusPageSettings
from monitor.watcher.settings.match import matches
from monitor.watcher.state.lookups.deadlines import rules_with_deadlines
from monitor.watcher.web.backend import Backend
from monitor.watcher.web.callers import PasswordCheck, TooManyGuesses, caller_of
from monitor.watcher.web.deadlines import deadline_list, deadline_period
from monitor.watcher.web.html import HEADERS, PageRenderer, static_routes
from monitor.watcher.web.nights import Night

log = logging.getLogger(__name__)

_PAGE_LENGTH = 200
_CHALLENGE = {"WWW-Authenticate": 'Basic realm="Loadwatch status", charset="UTF-8"'}


class StatusPage:
    """Serves /status to those who have its password."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._passwords = PasswordCheck("status page", backend.clock)
        self._renderer = PageRenderer(backend)
        self.app = Starlette(
            routes=[
                Route("/status", self._answer),
                Route("/status/", RedirectResponse("../status", 303)),
                *static_routes("/status"),
            ]
        )
        self.app.router.redirect_slashes = False

    def _answer(self, request: Request) -> Response:
        http = self._backend.config.http
        address, given = caller_of(request, http).address, _password_in(request)
        try:
            if (
                http.status
                and given
                and self._passwords.accepts(address, given, http.status.password)
            ):
                return self._page(http.status, request.query_params.get("from", ""))
        except TooManyGuesses:
            return PlainTextResponse("Too many wrong passwords. Wait a minute.\n", 429, HEADERS)
        except SQLAlchemyError as error:
            log.warning("The status page cannot use the state database: %s", explain(error))
            headers = HEADERS | {"Refresh": "60"}
            return PlainTextResponse("The status is not known just now.\n", 503, headers)
        text = "Give the status page's password. Any user name will do.\n"
        return PlainTextResponse(text, 401, HEADERS | _CHALLENGE)

    def _page(self, settings: StatusPageSettings, first: str) -> Response:
        backend, now = self._backend, self._backend.clock()
        skipped = int(first) if first.isdecimal() and len(first) < 10 else 0
        night = Night.at(now, backend.config)
        with backend.store.reading() as connection:
            period = deadline_period(connection, night, now)
            rules = [
                r for r in rules_with_deadlines(connection, period) if matches(settings.rules, r)
            ]
            deadlines = deadline_list(backend, connection, period, _PAGE_LENGTH, skipped, rules)
        values = {"night": night, "deadlines": deadlines, "skipped": skipped}
        return self._renderer.page("status", values)


def _password_in(request: Request) -> str:
    scheme, _, encoded = request.headers.get("authorization", "").partition(" ")
    try:
        credentials = base64.b64decode(encoded).decode() if scheme.lower() == "basic" else ""
    except ValueError:
        return ""
    return credentials.partition(":")[2]
