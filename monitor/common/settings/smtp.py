"""The mail server."""

import re
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, model_validator

from monitor.common.settings.addresses import MailAddress
from monitor.common.settings.network import Authority, web_address
from monitor.common.settings.values import Duration, Model, Secret

_PORTS = {"starttls": 587, "implicit": 465, "none": 25}


def _token_address(text: str) -> str:
    parts = urlsplit(web_address(text))
    if parts.scheme != "https" and parts.hostname not in ("localhost", "127.0.0.1", "::1"):
        raise ValueError("must start with https://, as it is sent the client's secret.")
    return text


def _host(text: str) -> str:
    if text.count(":") == 1 or "/" in text or len(text.split()) != 1:
        raise ValueError("expected a name alone, such as mail.example.com. `port` takes the port.")
    return text.strip()


def _ehlo_name(text: str) -> str:
    if not re.fullmatch(r"[\w.-]{1,255}|\[[\w.:]{1,50}\]", text, re.ASCII):
        raise ValueError("expected a name such as watcher.example.com, or an address in brackets.")
    return text


class OAuth(Model):
    """OAuth 2 login: `tenant` for Microsoft 365, or `refresh_token` for Gmail."""

    client_id: str = Field(min_length=1, description="The registered application.")
    client_secret: Secret = Field(description="The application's secret.")
    tenant: str | None = Field(
        None, pattern=r"^[\w.-]+$", description="Microsoft 365: the directory's id or domain."
    )
    refresh_token: Secret | None = Field(None, description="Gmail: the mailbox's refresh token.")
    token_url: Annotated[str, AfterValidator(_token_address)] | None = Field(
        None, description="For another provider, or a national cloud."
    )
    scope: str | None = Field(None, description="For another provider, or a national cloud.")

    @model_validator(mode="after")
    def _has_a_provider(self) -> Self:
        if not (self.tenant or self.refresh_token or self.token_url):
            raise ValueError("needs `tenant` for Microsoft 365, or `refresh_token` for Gmail.")
        if self.tenant and self.refresh_token:
            raise ValueError(
                "Microsoft 365 logs in as the application, without `refresh_token`, and Gmail "
                "has no `tenant`. Remove one."
            )
        return self


class Smtp(Model):
    """The mail server."""

    host: Annotated[str, AfterValidator(_host)] = Field(description="Its name or address.")
    port: int | None = Field(
        None, ge=1, le=65535, description="By default 587, 465 or 25, according to `tls`."
    )
    tls: Literal["starttls", "implicit", "none"] = Field(
        "starttls", description="With `starttls`, a server that does not offer it is refused."
    )
    ca_file: Authority | None = Field(
        None, description="The certificate of a private authority, in PEM form."
    )
    sender: MailAddress = Field(alias="from", description="The sender's address.")
    username: str | None = Field(None, description="The login, if the server wants one.")
    password: Secret | None = Field(None, description="The login's password.")
    oauth: OAuth | None = Field(
        None,
        description="Log in with OAuth instead of a password. The login is `username`, or else "
        "`from`.",
    )
    ehlo_name: Annotated[str, AfterValidator(_ehlo_name)] | None = Field(
        None, description="The name given in EHLO. By default this machine's full name."
    )
    timeout: Duration = Field(
        20,
        ge=0.1,
        description="The longest wait for one answer. The wait is half as long for the greeting, "
        "and three times as long after a mail's body.",
    )

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.oauth and self.password is not None:
            raise ValueError("has both `password` and `oauth`. Remove one.")
        if not self.oauth and bool(self.username) != bool(self.password):
            raise ValueError("a login needs both `username` and `password`.")
        if self.port == _PORTS["implicit"] and "tls" not in self.model_fields_set:
            raise ValueError("port 465 speaks implicit TLS. Add `tls: implicit`.")
        return self

    @property
    def effective_port(self) -> int:
        return self.port or _PORTS[self.tls]
