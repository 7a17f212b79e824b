"""Mail addresses as people write them: in a list, or apart by commas or semicolons."""

import re
from email.headerregistry import Address
from typing import Annotated, Any

from pydantic import BeforeValidator

from monitor.common.settings.values import from_text

_ENTRY = re.compile(r'(?:"[^"]*"|[^,;\n])+')
_MAILBOX = r"(?P<user>[\w!#$%&'*+/=?^`{|}~-]+(?:\.[\w!#$%&'*+/=?^`{|}~-]+)*)@(?P<domain>[\w.-]+)"
_BARE = re.compile(_MAILBOX)
_NAMED = re.compile(rf'"?(?P<name>[^<>"]*)"?\s*<{_MAILBOX}>')
_LONGEST_ADDRESS = 500


def parse_address(text: str) -> Address:
    """`a@example.com` or `Name <a@example.com>`."""
    entry = " ".join(text.split())
    found = len(entry) <= _LONGEST_ADDRESS and (_BARE.fullmatch(entry) or _NAMED.fullmatch(entry))
    if not found:
        raise ValueError(
            f"'{entry[:80]}' is not a mail address. Write name@example.com or "
            "Name <name@example.com>, with commas between several."
        )
    if not found["user"].isascii():
        raise ValueError(f"'{entry}' is not ASCII before the @, which most mail servers refuse.")
    name = found.groupdict().get("name", "").strip().replace("=?", "= ?")
    try:
        return Address(name, found["user"], found["domain"].encode("idna").decode())
    except UnicodeError:
        raise ValueError(f"'{entry[:80]}' has no valid domain after the @.") from None


def split_addresses(value: Any) -> Any:
    entries = [value] if isinstance(value, str) else value
    if not isinstance(entries, list | tuple) or not all(isinstance(e, str) for e in entries):
        return value
    return [part.strip() for entry in entries for part in _ENTRY.findall(entry) if part.strip()]


def parse_addresses(text: str) -> tuple[Address, ...]:
    return tuple(map(parse_address, split_addresses(text)))


MailAddress = Annotated[Address, from_text(parse_address)]
Addresses = Annotated[
    tuple[MailAddress, ...],
    BeforeValidator(split_addresses, json_schema_input_type=str | list[str]),
]
