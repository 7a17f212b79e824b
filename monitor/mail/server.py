"""One connection to the mail server, with a deadline on everything."""

import asyncio
import ssl
from collections.abc import Coroutine, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal, Self, TypeVar

import aiosmtplib

from monitor.errors import LoadwatchError
from monitor.masking import mask
from monitor.settings.smtp import Smtp

T = TypeVar("T")

_CLOSING = 421
_WANTS_LOGIN = 530
_ANSWERS_PER_CALL = 6


class ServerUnavailable(LoadwatchError):
    """The connection, the login or the sender failed: no fault of the mail or its recipients."""

    def __init__(self, text: str, *, of_login: bool = False, in_body: bool = False) -> None:
        super().__init__(text)
        self.of_login = of_login
        self.in_body = in_body


@dataclass(frozen=True)
class Refusal:
    of: Literal["recipient", "body"]
    code: int
    text: str

    @property
    def temporary(self) -> bool:
        return self.code < 500

    @property
    def final(self) -> bool:
        """The recipient's own refusal. One to relay is about us, and someone can mend it."""
        return self.of == "recipient" and not self.temporary and "relay" not in self.text.lower()

    def __str__(self) -> str:
        return f"{self.code} {self.text}"


class MailServer:
    """A context manager: entering connects and logs in."""

    def __init__(self, settings: Smtp) -> None:
        self._settings = settings
        self._runner = asyncio.Runner()
        self._in_body = False
        self._client = aiosmtplib.SMTP(
            hostname=settings.host,
            port=settings.effective_port,
            use_tls=settings.tls == "implicit",
            start_tls=settings.tls == "starttls",
            timeout=settings.timeout,
        )

    def __enter__(self) -> Self:
        try:
            self._run(self._connect())
        except BaseException:
            self._close()
            raise
        return self

    def __exit__(self, kind: type[BaseException] | None, *_details: object) -> None:
        if kind is None:
            with suppress(ServerUnavailable):
                self._run(self._client.quit(timeout=1))
        self._close()

    def send(self, content: bytes, recipients: Sequence[str]) -> dict[str, Refusal]:
        """Send one mail. Every recipient that is not in the result has been accepted."""
        return self._run(self._send(content, recipients))

    async def _connect(self) -> None:
        settings = self._settings
        secured = settings.tls != "none"
        context = ssl.create_default_context(cafile=settings.ca_file) if secured else None
        await self._client.connect(tls_context=context)
        if settings.username and settings.password:
            await self._client.login(settings.username, settings.password.get_secret_value())

    async def _send(self, content: bytes, recipients: Sequence[str]) -> dict[str, Refusal]:
        refused = {}
        self._in_body = False
        await self._client.mail(self._settings.sender.addr_spec)
        for recipient in recipients:
            try:
                await self._client.rcpt(recipient)
            except aiosmtplib.SMTPRecipientRefused as error:
                if _is_about_us(error):
                    raise
                refused[recipient] = Refusal("recipient", error.code, error.message)
        if accepted := [recipient for recipient in recipients if recipient not in refused]:
            self._in_body = True
            try:
                await self._client.data(content)
                return refused
            except aiosmtplib.SMTPDataError as error:
                refused |= dict.fromkeys(accepted, Refusal("body", error.code, error.message))
        # A server may hang up after a refusal, which the next mail will find out.
        with suppress(aiosmtplib.SMTPException):
            await self._client.rset()
        return refused

    def _run(self, call: Coroutine[Any, Any, T]) -> T:
        settings = self._settings
        try:
            return self._runner.run(asyncio.wait_for(call, settings.timeout * _ANSWERS_PER_CALL))
        except (aiosmtplib.SMTPException, OSError, ValueError) as error:
            reason = str(error).rstrip(".") or "no answer in time"
            place = f"{settings.host}:{settings.effective_port}"
            message = f"Mail server {place}: {reason}. {_hint(error, settings)}"
            raise ServerUnavailable(
                mask(message.strip()),
                of_login=isinstance(error, aiosmtplib.SMTPAuthenticationError),
                in_body=self._in_body,
            ) from None

    def _close(self) -> None:
        self._client.close()
        self._runner.close()


def _is_about_us(error: aiosmtplib.SMTPRecipientRefused) -> bool:
    """Postfix and others hold back a refusal of the sender or client until a recipient is named."""
    text = error.message.lower()
    phrases = ("sender address rejected", "sender verify", "client host", "helo command")
    return error.code in (_CLOSING, _WANTS_LOGIN) or any(phrase in text for phrase in phrases)


def _hint(error: Exception, settings: Smtp) -> str:
    text = str(error)
    if "STARTTLS extension not supported" in text:
        return "Use a port that offers STARTTLS, or set `tls: none` for a trusted relay."
    if "CERTIFICATE_VERIFY_FAILED" in text:
        return "Check `host`; for a private authority, set `ca_file`."
    if "WRONG_VERSION_NUMBER" in text or "record layer failure" in text:
        return "This port does not speak implicit TLS; try `tls: starttls`."
    if isinstance(error, aiosmtplib.SMTPAuthenticationError):
        return "Check the login."
    if "server ready" in text and settings.tls != "implicit":
        return "If this port speaks implicit TLS, as 465 does, set `tls: implicit`."
    return ""
