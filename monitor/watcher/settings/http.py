"""The `http` section."""

from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, SecretStr

from monitor.common.settings.values import Model, Secret, from_text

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


class Http(Model):
    """Where /metrics, /healthz, /readyz and the console are served."""

    listen: Annotated[tuple[str, int], from_text(_address)] = Field(
        ("127.0.0.1", 9877), description="Host and port."
    )
    password: Annotated[Secret, AfterValidator(_long_enough)] | None = Field(
        None, description="The console's password. Without one there is no console."
    )
    url: Annotated[str, AfterValidator(_url)] | None = Field(
        None, description="The console's address as people reach it, for links in mails."
    )
    max_jobs: int = Field(
        2500, ge=1, description="How many jobs get metrics of their own. The rest are summed."
    )
