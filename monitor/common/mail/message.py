"""Builds a mail in which no value can become a header."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from email import policy
from email.header import Header
from email.headerregistry import Address, HeaderRegistry
from email.message import EmailMessage
from email.utils import formatdate
from functools import lru_cache
from typing import Any
from uuid import uuid4

LONGEST_SUBJECT = 500

# Random boundaries would have to be parsed and searched for anew in every mail. Base64 and
# quoted-printable cannot contain this one, and a text that does is sent as base64.
_BOUNDARY = "=_loadwatch_"
# Servers refuse a NUL, and a terminal would obey an escape code.
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff]")


class _CachingHeaders(HeaderRegistry):
    """The library parses a header whenever it is set, and most are the same in every mail."""

    def __init__(self) -> None:
        super().__init__()
        self._cached = lru_cache(maxsize=256)(super().__call__)

    def __call__(self, name: str, value: Any) -> Any:
        return self._cached(name, value) if type(value) is str else super().__call__(name, value)


_POLICY = policy.SMTP.clone(cte_type="7bit", refold_source="none", header_factory=_CachingHeaders())


@dataclass(frozen=True)
class Attachment:
    """A file that goes with a mail."""

    name: str
    content: bytes | str
    media_type: str = "application/octet-stream"


@dataclass(frozen=True)
class Mail:
    """What a mail says. Blind copies belong to the envelope alone, so they are not here."""

    sender: Address
    to: Sequence[Address]
    subject: str
    text: str
    cc: Sequence[Address] = ()
    html: str | None = None
    attachments: Sequence[Attachment] = ()
    in_reply_to: str | None = None

    def encode(self, message_id: str, date: float) -> bytes:
        message = EmailMessage(_POLICY)
        for name, addresses in (("From", [self.sender]), ("To", self.to), ("Cc", self.cc)):
            if addresses or name == "To":
                parts = tuple((a.display_name, a.username, a.domain) for a in addresses)
                message.set_raw(name, _address_header(name, parts))
        message.set_raw("Date", formatdate(date))
        message.set_raw("Auto-Submitted", "auto-generated")
        # The policy's own folding starts some subjects with a space, which defeats mail filters,
        # and encodes long ids, which loses the thread.
        subject = Header(header_text(self.subject), header_name="Subject")
        message.set_raw("Subject", subject.encode(splitchars=" "))
        message.set_raw("Message-ID", message_id)
        if self.in_reply_to:
            for name in ("In-Reply-To", "References"):
                message.set_raw(name, self.in_reply_to)
        text = _printable(self.text)
        message.set_content(text, cte="base64" if _BOUNDARY in text else None)
        if self.html is not None:
            message.make_alternative(f"{_BOUNDARY}alternative")
            message.add_alternative(_printable(self.html), subtype="html", cte="base64")
        if self.attachments:
            message.make_mixed(f"{_BOUNDARY}mixed")
        for attachment in self.attachments:
            name, content = header_text(attachment.name), attachment.content
            major, minor = attachment.media_type.split("/")
            if isinstance(content, str):
                message.add_attachment(content, subtype=minor, filename=name, cte="base64")
            else:
                message.add_attachment(content, maintype=major, subtype=minor, filename=name)
        return message.as_bytes()


@lru_cache(maxsize=256)
def _address_header(name: str, addresses: tuple[tuple[str, str, str], ...]) -> str:
    """The header's value, encoded and folded."""
    value = [Address(*parts) for parts in addresses] or "undisclosed-recipients:;"
    folded: str = _POLICY.header_factory(name, value).fold(policy=_POLICY)
    return folded.removeprefix(f"{name}:").removeprefix(" ").removesuffix(_POLICY.linesep)


def new_message_id(sender: Address) -> str:
    return f"<{uuid4().hex}@{sender.domain}>"


def header_text(text: str) -> str:
    """One line, with nothing that a mail library would decode into a line break."""
    line = " ".join("".join(c if c.isprintable() else " " for c in text).split())
    return line.replace("=?", "= ?")[:LONGEST_SUBJECT].rstrip()


def _printable(text: str) -> str:
    return _UNPRINTABLE.sub("\N{REPLACEMENT CHARACTER}", text)


def envelope(*groups: Sequence[Address]) -> list[str]:
    """Each recipient once, however many of To, Cc and Bcc name it."""
    unique = {a.addr_spec.lower(): a.addr_spec for group in groups for a in group}
    return list(unique.values())
