"""Puts the API together: its token, its errors and its OpenAPI description.

`python -m monitor.watcher.web.api.app docs/openapi.json` writes the description.
"""

import json
import logging
import sys
from pathlib import Path
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field
from sqlalchemy.exc import SQLAlchemyError
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Receive, Scope, Send

from monitor.common.database import explain
from monitor.common.errors import UsageError
from monitor.watcher.web.api import alerts, jobs, silences
from monitor.watcher.web.api.common import answer
from monitor.watcher.web.api.open_alerts import OpenAlertsCache
from monitor.watcher.web.backend import Backend
from monitor.watcher.web.callers import is_same

log = logging.getLogger(__name__)

_PREFIX = "/api/v1"
_JSON = b"content-type", b"application/json"


class ErrorDocument(BaseModel):
    """Why a request was refused."""

    error: str = Field(description="What is wrong, and what to do about it.")


def protected_api(backend: Backend) -> ASGIApp:
    """Nothing about a request is looked at before its token."""
    api = _api()
    api.state.backend, api.state.open_alerts = backend, OpenAlertsCache()

    async def app(scope: Scope, receive: Receive, send: Send) -> None:
        scheme, _, given = Request(scope).headers.get("authorization", "").partition(" ")
        token = backend.config.http.token
        if (
            token
            and scheme.lower() == "bearer"
            and is_same(given.strip(), token.get_secret_value())
        ):
            # Every body is JSON, although `curl -d` calls it a form.
            headers = [header for header in scope["headers"] if header[0] != _JSON[0]]
            await api({**scope, "headers": [*headers, _JSON]}, receive, send)
        else:
            refusal = _error(401, "Send the header `Authorization: Bearer TOKEN`, with http.token.")
            refusal.headers["WWW-Authenticate"] = "Bearer"
            await refusal(scope, receive, send)

    return app


def description() -> dict[str, Any]:
    return _api().openapi()


def _api() -> FastAPI:
    api = FastAPI(
        title="Loadwatch",
        version="1",
        summary="Alerts, acknowledgements, silences, forecasts and jobs.",
        description="Times are in ISO 8601 with their offset. Documents only ever gain fields.",
        openapi_url=f"{_PREFIX}/openapi.json",
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
        responses={"4XX": {"model": ErrorDocument, "description": "The request was refused."}},
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    for router in (alerts.router, silences.router, jobs.router):
        api.include_router(router, prefix=_PREFIX)
    for kind in (HTTPException, RequestValidationError, UsageError, SQLAlchemyError):
        api.add_exception_handler(kind, _refusal)
    without_token = api.openapi

    def with_token() -> dict[str, Any]:
        document = without_token()
        document["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        return document | {"security": [{"token": []}]}

    api.openapi = with_token  # type: ignore[method-assign]
    return api


def _refusal(_request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        response = _error(error.status_code, error.detail)
        response.headers.update(error.headers or {})
        return response
    if isinstance(error, RequestValidationError):
        problems = (f"{'.'.join(map(str, its['loc']))}: {its['msg']}" for its in error.errors())
        return _error(400, "; ".join(problems))
    if isinstance(error, UsageError):
        return _error(400, str(error))
    log.warning("The API cannot use the state database: %s", explain(error))
    return _error(503, "The watcher's database cannot be used just now.")


def _error(status: int, text: str) -> Response:
    return answer(ErrorDocument(error=text.encode(errors="replace").decode()), status)


if __name__ == "__main__":
    Path(sys.argv[1]).write_text(json.dumps(description(), indent=2) + "\n", "utf-8")
