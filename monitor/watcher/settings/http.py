"""The `http` section."""

import re
from datetime import time
from ipaddress import IPv4Network, IPv6Network, ip_network
from typing import Annotated, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, SecretStr, model_validator

from monitor.common.settings.values import Model, OneOrMore, Secret, Texts, from_text

_SHORTEST_PASSWORD = 8


def _address(text: str) -> tuple[str, int]:
    host, _, port = text.strip().rpartition(":")
    if not port.isdecimal() or int(port) > 65535 or "/" in host:
        raise ValueError(f"'{text}' is not an address to listen on. Write 127.0.0.1:9877.")
    return host.strip("[]") or "127.0.0.1", int(port)


def _url(text: str) -> str:
    parts = urlsplit(text.strip())
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.query or parts.fragment:
        raise ValueError("not the address of a site. Write https://loadwatch.example.com.")
    return parts.geturl().rstrip("/")


def _long_enough(password: SecretStr) -> SecretStr:
    if len(password.get_secret_value()) < _SHORTEST_PASSWORD:
        raise ValueError(f"too short. Choose {_SHORTEST_PASSWORD} characters or more.")
    return password


def _one_word(token: SecretStr) -> SecretStr:
    if not re.fullmatch("[!-~]+", token.get_secret_value()):
        raise ValueError("must be ASCII without spaces. Make one with `openssl rand -hex 24`.")
    return token


def _network(text: str) -> IPv4Network | IPv6Network:
    try:
        return ip_network(text.strip())
    except ValueError:
        raise ValueError(f"'{text}' is not an IP address. Write 10.0.0.5 or 10.0.0.0/24.") from None


def _header(text: str) -> str:
    if not re.fullmatch("[A-Za-z0-9_-]+", text):
        raise ValueError(f"'{text}' is not the name of a header. Write X-Forwarded-User.")
    return text


def _time_of_day(text: str) -> time:
    if not (found := re.fullmatch(r"([01]?[0-9]|2[0-3]):([0-5][0-9])", text.strip())):
        raise ValueError(f"'{text}' is not a time of day. Write 18:00.")
    return time(int(found[1]), int(found[2]))


Password = Annotated[Secret, AfterValidator(_long_enough)]
Network = Annotated[IPv4Network | IPv6Network, from_text(_network)]


class StatusPageSettings(Model):
    """A page for the business that shows deadlines, without error text and without buttons."""

    password: Password = Field(description="The password of this page. It opens no other page.")
    rules: Texts = Field((), description="Globs of the deadline rules to show. By default all.")


class Http(Model):
    """Where /metrics, /healthz, /readyz, the console and the API are served."""

    listen: Annotated[tuple[str, int], from_text(_address)] = Field(
        ("127.0.0.1", 9877), description="Host and port."
    )
    password: Password | None = Field(
        None,
        description="The console's password. The console is off unless you set this or "
        "`user_header`.",
    )
    url: Annotated[str, AfterValidator(_url)] | None = Field(
        None, description="The console's address as people reach it, for links in mails."
    )
    token: Annotated[Secret, AfterValidator(_one_word)] | None = Field(
        None, description="The API's token. Without one there is no API."
    )
    status: StatusPageSettings | None = Field(
        None, description="Turns on the status page for the business."
    )
    trusted_proxies: Annotated[tuple[Network, ...], OneOrMore] = Field(
        ("127.0.0.1", "::1"),
        validate_default=True,
        description="The addresses or networks of the proxies whose headers are believed.",
    )
    user_header: Annotated[str, AfterValidator(_header)] | None = Field(
        None, description="The header in which a trusted proxy names the person it has signed in."
    )
    night_starts: Annotated[time, from_text(_time_of_day, lambda at: f"{at:%H:%M}")] = Field(
        "18:00",
        validate_default=True,
        description="When one night ends and the next begins, in the first repository's zone.",
    )
    max_jobs: int = Field(
        2500, ge=1, description="How many jobs get metrics of their own. The rest are summed."
    )

    @model_validator(mode="after")
    def _check_access(self) -> Self:
        if self.user_header and "trusted_proxies" not in self.model_fields_set:
            raise ValueError(
                "`user_header` lets in whoever can send it. Name your proxy in `trusted_proxies`."
            )
        if self.status and self.status.password in (self.password, self.token):
            raise ValueError("the status page's password would open more than it. Choose another.")
        return self

    @property
    def has_console(self) -> bool:
        return bool(self.password or self.user_header)
