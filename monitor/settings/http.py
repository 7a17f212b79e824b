"""The `http` section."""

from typing import Annotated

from pydantic import Field

from monitor.settings.values import Model, from_text


def _address(text: str) -> tuple[str, int]:
    host, _, port = text.strip().rpartition(":")
    if not port.isdecimal() or int(port) > 65535:
        raise ValueError(f"'{text}' is not an address to listen on. Write 127.0.0.1:9877.")
    return host.strip("[]") or "127.0.0.1", int(port)


class Http(Model):
    """Where /metrics, /healthz, /readyz and the console are served."""

    listen: Annotated[tuple[str, int], from_text(_address)] = Field(
        ("127.0.0.1", 9877), description="Host and port."
    )
    url: str | None = Field(None, description="The console's address, for links in mails.")
