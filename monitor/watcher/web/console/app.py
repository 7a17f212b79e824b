"""The console's addresses. All links are relative, so a proxy can serve it under any path."""

import logging
import re
from collections.abc import Callable
from dataclasses import dataclass
from importlib.resources import files
from urllib.parse import parse_qsl

from sqlalchemy.exc import SQLAlchemyError
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.routing import Route

from monitor.common.database import explain
from monitor.common.errors import UsageError
from monitor.common.settings.values import parse_duration
from monitor.watcher.alerts.silences import Silence
from monitor.watcher.settings.match import Match
from monitor.watcher.state.alerts import acknowledge
from monitor.watcher.state.silences import add_silence, end_silence
from monitor.watcher.web.console.access import VISIT_LASTS, Access, TooManyGuesses, Visitor, is_same
from monitor.watcher.web.console.pages import Missing, Pages, Values
from monitor.watcher.web.console.rendering import Renderer
from monitor.watcher.web.source import Source

log = logging.getLogger(__name__)

_LARGEST_FORM = 16_384
_OWN_PAGE = re.compile(r"(alerts|attempts|jobs)(/[0-9]{1,18})?")
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; img-src 'self'; "
    "form-action 'self'; base-uri 'self'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


@dataclass
class Visit:
    request: Request
    form: dict[str, str]
    visitor: Visitor | None = None

    @property
    def root(self) -> str:
        return "../" * (self.request.scope["path"].count("/") - 1) or "./"

    @property
    def id(self) -> int:
        return _number(self.request.path_params["id"])

    def go_to(self, page: str) -> Response:
        return RedirectResponse(self.root + (page if _OWN_PAGE.fullmatch(page) else ""), 303)


Handler = Callable[[Visit], Response]


class Console:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._access = Access(source)
        self._pages = pages = Pages(source)
        self._renderer = Renderer(source)
        # Browsers share cookies between the ports of a host.
        self._cookie = f"loadwatch_{source.config.http.listen[1]}"
        self.app = Starlette(
            routes=[
                _file("console.css", "text/css"),
                _file("icon.svg", "image/svg+xml"),
                self._page("/", "now", lambda v: pages.now(_days_ago(v.request))),
                self._page("/alerts/{id}", "alert", lambda v: pages.alert(v.id)),
                self._page("/attempts/{id}", "attempt", lambda v: pages.attempt(v.id)),
                self._page("/jobs/{id}", "job", lambda v: pages.job(v.id)),
                self._page(
                    "/jobs", "jobs", lambda v: pages.jobs(v.request.query_params.get("q", ""))
                ),
                self._route("POST", "/login", self._sign_in, is_public=True),
                self._route("POST", "/logout", self._sign_out),
                self._route("POST", "/alerts/{id}/ack", self._acknowledge),
                self._route("POST", "/alerts/{id}/silence", self._silence_alert),
                self._route("POST", "/jobs/{id}/silence", self._silence_job),
                self._route("POST", "/silences/{id}/end", self._end_silence),
                self._route("GET", "/login", lambda v: v.go_to("")),
                self._route("GET", "/{rest:path}", _no_such_page),
            ]
        )

    def _page(self, path: str, name: str, values: Callable[[Visit], Values]) -> Route:
        return self._route("GET", path, lambda visit: self._show(visit, name, values(visit)))

    def _route(self, method: str, path: str, handler: Handler, is_public: bool = False) -> Route:
        async def endpoint(request: Request) -> Response:
            body = b""
            async for part in request.stream():
                if len(body := body + part) > _LARGEST_FORM:
                    return Response("The form is too large.\n", 413, _HEADERS, "text/plain")
            visit = Visit(request, dict(parse_qsl(body.decode(errors="replace"))))
            response = await run_in_threadpool(self._guarded, visit, handler, is_public)
            response.headers.update(_HEADERS)
            return response

        return Route(path, endpoint, methods=[method])

    def _guarded(self, visit: Visit, handler: Handler, is_public: bool) -> Response:
        request = visit.request
        try:
            visit.visitor = self._access.visitor(request.cookies.get(self._cookie, ""))
            if visit.visitor is None and not is_public:
                return self._ask_for_password(visit, 401, "")
            if request.method == "POST" and not _is_own_form(visit, is_public):
                return self._refuse(visit, 403, "This form is stale, or came from another site.")
            return handler(visit)
        except UsageError as error:
            return self._refuse(visit, 404 if isinstance(error, Missing) else 400, str(error))
        except SQLAlchemyError as error:
            log.warning("The console cannot use the state database: %s", explain(error))
            return self._refuse(visit, 503, "The watcher's database cannot be used just now.")

    def _show(self, visit: Visit, name: str, values: Values, status: int = 200) -> Response:
        here = visit.request.scope["path"].lstrip("/")
        shared = {"root": visit.root, "here": here, "visitor": visit.visitor}
        return HTMLResponse(self._renderer.render(f"{name}.html", shared | values), status)

    def _refuse(self, visit: Visit, status: int, text: str) -> Response:
        return self._show(visit, "refusal", {"text": text}, status)

    def _ask_for_password(self, visit: Visit, status: int, text: str) -> Response:
        response = self._show(visit, "login", {"text": text, "form": visit.form}, status)
        response.headers["WWW-Authenticate"] = "Cookie"
        return response

    def _sign_in(self, visit: Visit) -> Response:
        request, form = visit.request, visit.form
        address = request.client.host if request.client else ""
        try:
            cookie = self._access.sign_in(address, form.get("name", ""), form.get("password", ""))
        except TooManyGuesses:
            return self._ask_for_password(visit, 429, "Too many wrong passwords. Wait a minute.")
        if cookie is None:
            log.warning("A wrong console password came from %s", address)
            return self._ask_for_password(visit, 401, "That is not the password.")
        response = visit.go_to(form.get("next", ""))
        is_secure = request.headers.get("origin", "").startswith("https:")
        # Lax, not Strict: the link in a mail must arrive with it.
        response.set_cookie(
            self._cookie, cookie, VISIT_LASTS, secure=is_secure, httponly=True, samesite="lax"
        )
        return response

    def _sign_out(self, visit: Visit) -> Response:
        response = visit.go_to("")
        response.delete_cookie(self._cookie)
        return response

    def _acknowledge(self, visit: Visit) -> Response:
        assert visit.visitor
        acknowledge(self._source.store, visit.id, visit.visitor.name, self._source.clock())
        return visit.go_to(f"alerts/{visit.id}")

    def _silence_alert(self, visit: Visit) -> Response:
        self._silence(visit, Match(), visit.id)
        return visit.go_to(f"alerts/{visit.id}")

    def _silence_job(self, visit: Visit) -> Response:
        with self._source.store.reading() as connection:
            job = self._pages.require_job(connection, visit.id)
        own = {k: _literal(getattr(job, k)) for k in ("name", "repository", "context", "entity")}
        self._silence(visit, Match(**own), None)
        return visit.go_to("")

    def _silence(self, visit: Visit, match: Match, alert_id: int | None) -> None:
        assert visit.visitor
        try:
            length = parse_duration(visit.form.get("length", ""))
        except ValueError as error:
            raise UsageError(str(error)) from None
        why = "".join(filter(str.isprintable, visit.form.get("comment", ""))).strip()[:500]
        now, comment = self._source.clock(), f"{why} ({visit.visitor.name})".lstrip()
        add_silence(self._source.store, Silence(now, now + length, match, None, alert_id, comment))

    def _end_silence(self, visit: Visit) -> Response:
        end_silence(self._source.store, visit.id, self._source.clock())
        return visit.go_to(visit.form.get("next", ""))


def _is_own_form(visit: Visit, is_public: bool) -> bool:
    if visit.request.headers.get("sec-fetch-site", "none") not in ("same-origin", "none"):
        return False
    token = visit.form.get("token", "")
    return is_public or bool(visit.visitor and is_same(token, visit.visitor.token))


def _literal(text: str) -> tuple[str]:
    """The glob for this text. A comma would make a list of it, so any character stands in."""
    return (re.sub(r"[*?\[]", r"[\g<0>]", text).replace(",", "?"),)


def _no_such_page(_visit: Visit) -> Response:
    raise Missing("There is no such page.")


def _number(text: str) -> int:
    if not re.fullmatch("[0-9]{1,18}", text):
        raise Missing("There is no such page.")
    return int(text)


def _days_ago(request: Request) -> int:
    return min(_number(request.query_params.get("ago", "0")), 10_000)


def _file(name: str, media_type: str) -> Route:
    content = (files("monitor.templates") / "console" / name).read_bytes()
    return Route(f"/{name}", Response(content, 200, {"Cache-Control": "max-age=600"}, media_type))
