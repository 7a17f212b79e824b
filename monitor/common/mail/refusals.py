"""The two ways in which a server says no."""

from dataclasses import dataclass
from typing import Literal

from monitor.common.errors import LoadwatchError
from monitor.common.mail.message import header_text
from monitor.common.masking import mask


class ServerUnavailable(LoadwatchError):
    """The connection, the login or the sender failed: no fault of the mail or its recipients."""

    def __init__(
        self,
        text: str,
        *,
        of_login: bool = False,
        in_body: bool = False,
        of_this_mail: bool = False,
    ) -> None:
        super().__init__(_tidy(text))
        self.of_login = of_login
        self.in_body = in_body
        self.of_this_mail = of_this_mail or in_body
        """Another mail might get through."""


@dataclass(frozen=True)
class Refusal:
    of: Literal["recipient", "body"]
    text: str
    temporary: bool

    @property
    def final(self) -> bool:
        """The recipient's own refusal. One to relay is about us, and someone can mend it."""
        return self.of == "recipient" and not self.temporary and "relay" not in self.text.lower()

    def __str__(self) -> str:
        return _tidy(self.text)


def _tidy(answer: str) -> str:
    """A server's words are stored and shown, and may be any bytes or repeat a secret."""
    return header_text(mask(answer))
