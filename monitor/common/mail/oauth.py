"""Access tokens for the XOAUTH2 login."""

import json
import time
from typing import Any

from monitor.common.http import Answer, CallFailed, call
from monitor.common.mail.refusals import ServerUnavailable
from monitor.common.settings.smtp import OAuth

_MICROSOFT = "https://login.microsoftonline.com/{}/oauth2/v2.0/token"
_MICROSOFT_SCOPE = "https://outlook.office365.com/.default"
_GOOGLE = "https://oauth2.googleapis.com/token"
_RENEW_EARLY = 120

_tokens: dict[OAuth, tuple[str, float]] = {}


def access_token(settings: OAuth, timeout: float) -> str:
    token, expires_at = _tokens.get(settings, ("", 0))
    if time.time() < expires_at:
        return token
    url, form = token_request(settings)
    try:
        answer = call("POST", url, timeout, data=form)
    except CallFailed as error:
        raise ServerUnavailable(f"Cannot reach {url} for a login: {error}.") from None
    fields = _fields(answer)
    if not answer.is_success or not fields.get("access_token"):
        reason = fields.get("error_description") or fields.get("error") or "it gave no token"
        is_refusal = answer.status in (400, 401)
        raise ServerUnavailable(
            f"{url} answered HTTP {answer.status}: {str(reason)[:300].rstrip('.')}."
            + (" Check `oauth`; secrets and refresh tokens expire." if is_refusal else ""),
            of_login=is_refusal,
        )
    token, lifetime = str(fields["access_token"]), str(fields.get("expires_in"))
    if lifetime.isdecimal():
        _tokens[settings] = token, time.time() + int(lifetime) - _RENEW_EARLY
    return token


def forget_token(settings: OAuth) -> None:
    _tokens.pop(settings, None)


def token_request(settings: OAuth) -> tuple[str, dict[str, str]]:
    form = {
        "grant_type": "refresh_token" if settings.refresh_token else "client_credentials",
        "client_id": settings.client_id,
        "client_secret": settings.client_secret.get_secret_value(),
        "refresh_token": settings.refresh_token.get_secret_value()
        if settings.refresh_token
        else "",
        "scope": settings.scope or (_MICROSOFT_SCOPE if settings.tenant else ""),
    }
    url = settings.token_url or (_MICROSOFT.format(settings.tenant) if settings.tenant else _GOOGLE)
    return url, {name: value for name, value in form.items() if value}


def _fields(answer: Answer) -> dict[str, Any]:
    try:
        fields = json.loads(answer.text)
    except ValueError:
        return {}
    return fields if isinstance(fields, dict) else {}
