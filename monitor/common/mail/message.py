"""Builds a mail in which no value can become a header."""

import re
from base64 import encodebytes
from binascii import b2a_qp
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from email import policy
from email.header import Header
from email.headerregistry import Address
from email.utils import encode_rfc2231, formatdate
from functools import lru_cache
from uuid import uuid4

LONGEST_SUBJECT = 500

# Base64 and quoted-printable cannot contain it, and a text that does is sent as the latter.
_BOUNDARY = "=_loadwatch_"
_UTF_8 = '; charset="utf-8"'
_WIDTH = 78
# Servers refuse a NUL, and a terminal would obey an escape code.
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff]")
_POLICY = policy.SMTP.clone(cte_type="7bit")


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
        """Written out here, as EmailMessage takes longer over a mail than its templates do."""
        headers = {}
        for name, addresses in (("From", [self.sender]), ("To", self.to), ("Cc", self.cc)):
            if addresses or name == "To":
                parts = tuple((a.display_name, a.username, a.domain) for a in addresses)
                headers[name] = _address_header(name, parts)
        # The policy's own folding starts some subjects with a space, which defeats mail filters.
        subject = Header(header_text(self.subject), header_name="Subject")
        headers |= {
            "Date": formatdate(date),
            "Auto-Submitted": "auto-generated",
            "Subject": subject.encode(splitchars=" ", linesep="\r\n"),
            "Message-ID": message_id,
        }
        if self.in_reply_to:
            headers |= dict.fromkeys(("In-Reply-To", "References"), self.in_reply_to)
        body = _text_part(_printable(self.text))
        if self.html is not None:
            body = _multipart("alternative", body, _base64_part("text/html", _printable(self.html)))
        if self.attachments:
            body = _multipart("mixed", body, *map(_attachment_part, self.attachments))
        return _header_lines(headers | {"MIME-Version": "1.0"}) + body


def _header_lines(headers: Mapping[str, str]) -> bytes:
    return "".join(f"{name}: {value}\r\n" for name, value in headers.items()).encode("ascii")


def _part(media_type: str, encoding: str, body: bytes) -> bytes:
    headers = {"Content-Type": media_type, "Content-Transfer-Encoding": encoding}
    return _header_lines(headers) + b"\r\n" + body


def _text_part(text: str) -> bytes:
    body = _with_crlf(text)
    if text.isascii() and _BOUNDARY not in text and max(map(len, body.splitlines())) <= _WIDTH:
        return _part(f"text/plain{_UTF_8}", "7bit", body)
    return _part(f"text/plain{_UTF_8}", "quoted-printable", b2a_qp(body))


def _base64_part(media_type: str, content: bytes | str) -> bytes:
    if isinstance(content, str):
        media_type, content = media_type + _UTF_8, _with_crlf(content)
    return _part(media_type, "base64", encodebytes(content).replace(b"\n", b"\r\n"))


def _attachment_part(attachment: Attachment) -> bytes:
    name = header_text(attachment.name)
    is_plain = re.fullmatch(r"[\w .-]*", name, re.ASCII)
    parameter = f'filename="{name}"' if is_plain else f"filename*={encode_rfc2231(name, 'utf-8')}"
    disposition = _header_lines({"Content-Disposition": f"attachment; {parameter}"})
    return disposition + _base64_part(attachment.media_type, attachment.content)


def _multipart(kind: str, *parts: bytes) -> bytes:
    line = f"--{_BOUNDARY}{kind}".encode()
    head = _header_lines({"Content-Type": f'multipart/{kind}; boundary="{_BOUNDARY}{kind}"'})
    return head + b"".join(b"\r\n%b\r\n%b" % (line, p) for p in parts) + b"\r\n%b--\r\n" % line


def _with_crlf(text: str) -> bytes:
    return b"\r\n".join(text.encode().splitlines()) + b"\r\n"


@lru_cache(maxsize=256)
def _address_header(name: str, addresses: tuple[tuple[str, str, str], ...]) -> str:
    """The header's value, encoded and folded."""
    value = [Address(*parts) for parts in addresses] or "undisclosed-recipients:;"
    folded: str = _POLICY.header_factory(name, value).fold(policy=_POLICY)
    # Before a very long word the library can leave an empty line, which would end the headers.
    joined = _POLICY.linesep.join(filter(None, folded.split(_POLICY.linesep)))
    return joined.removeprefix(f"{name}:").removeprefix(" ")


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
