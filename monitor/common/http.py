"""One HTTP request, with one deadline for the whole of it and no address in its errors."""

import asyncio
import os
import ssl
from dataclasses import dataclass
from pathlib import Path
from typing import Any

_LONGEST_ANSWER = 64_000


class CallFailed(Exception):
    """No answer came."""

    def __init__(self, text: str, *, may_have_connected: bool = True) -> None:
        super().__init__(text)
        self.may_have_connected = may_have_connected


@dataclass(frozen=True)
class Answer:
    """What a server answered."""

    status: int
    text: str

    @property
    def is_success(self) -> bool:
        return 200 <= self.status < 300


def call(
    method: str, url: str, timeout: float, ca_file: Path | None = None, **request: Any
) -> Answer:
    """Redirects are not followed, as they would carry secrets to another place."""
    import httpx  # Most sites call nothing, and are spared its memory.

    async def exchange() -> Answer:
        trusted = ssl.create_default_context(cafile=ca_file)
        async with (
            asyncio.timeout(timeout),
            httpx.AsyncClient(verify=trusted, timeout=None) as client,
            client.stream(method, url, **request) as response,
        ):
            text = await anext(response.aiter_text(_LONGEST_ANSWER), "")
            return Answer(response.status_code, text)

    try:
        return asyncio.run(exchange())
    except TimeoutError:
        raise CallFailed(f"no answer within {timeout:g} s") from None
    except (httpx.HTTPError, httpx.InvalidURL, OSError, ValueError) as error:
        text = _system_reason(error) or str(error).replace(url, "the address")
        connected = not isinstance(error, httpx.ConnectError)
        raise CallFailed(text or type(error).__name__, may_have_connected=connected) from None


def _system_reason(error: BaseException | None) -> str | None:
    """Such as "Connection refused", which httpx hides behind "All connection attempts failed"."""
    while error:
        if isinstance(error, ConnectionError) and error.errno:
            return os.strerror(error.errno)
        cause = error.__cause__ or error.__context__
        error = error.exceptions[0] if isinstance(error, BaseExceptionGroup) else cause
    return None
