"""The two ways in which a server says no. Every channel uses them, not only mail."""

import re
from dataclasses import dataclass
from typing import Literal

from monitor.common.errors import LoadwatchError
from monitor.common.mail.message import header_text
from monitor.common.masking import mask

# RFC 3463: 5.1.1 is a bad mailbox. Exchange says 5.1.10, and older servers only use words.
_NO_SUCH_MAILBOX = ("5.1.1", "5.1.10")
_SAYS_NOTHING = ("5.0.0", "5.1.0", "5.5.0")
# A full mailbox, a full server, and a limit on the number of mails.
_NO_ROOM = (".2.2", ".3.1", ".4.5")
_STATUS = re.compile(r"\d{3}[ -]#?(\d\.\d{1,3}\.\d{1,3})\b")
_UNKNOWN_USER = re.compile(
    r"(no such|unknown) (user|mailbox|recipient)|(user|mailbox|recipient) (unknown|not found)",
    re.IGNORECASE,
)


class ServerUnavailable(LoadwatchError):
    """The connection, the login or the sender failed: no fault of the mail or its recipients."""

    def __init__(
        self,
        text: str,
        *,
        of_login: bool = False,
        in_body: bool = False,
        of_this_mail: bool = False,
        code: int | None = None,
    ) -> None:
        super().__init__(_tidy(text))
        self.code = code
        self.of_login = of_login
        self.in_body = in_body
        self.of_this_mail = of_this_mail or in_body
        """Another mail might get through."""


@dataclass(frozen=True)
class Refusal:
    """The server's no to one recipient, or to the body of one message."""

    of: Literal["recipient", "body"]
    """A channel that has only one recipient says "body"."""
    text: str
    temporary: bool

    @property
    def final(self) -> bool:
        """There is no such mailbox. Every other refusal, such as a full mailbox, can pass."""
        if self.of != "recipient" or self.temporary or "sender" in self.text.lower():
            return False
        if (status := _STATUS.match(self.text)) and status[1] not in _SAYS_NOTHING:
            return status[1] in _NO_SUCH_MAILBOX
        return bool(_UNKNOWN_USER.search(self.text))

    @property
    def lacks_room(self) -> bool:
        """Any other message would have got the same answer."""
        return bool((status := _STATUS.match(self.text)) and status[1][1:] in _NO_ROOM)

    def __str__(self) -> str:
        return _tidy(self.text)


def _tidy(answer: str) -> str:
    """A server's words are stored and shown, and may be any bytes or repeat a secret."""
    return header_text(mask(answer))
