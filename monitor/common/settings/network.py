"""Values for reaching a server."""

import ssl
from pathlib import Path
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, SecretStr

from monitor.common.masking import remember_secret
from monitor.common.settings.values import ExistingPath, Secret

# Shorter parts of an address are words such as "services", and longer ones are its key.
_SHORTEST_KEY = 16


def web_address(text: str) -> str:
    try:
        parts = urlsplit(text)
        is_whole = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_whole = False
    if not is_whole or not text.isprintable() or " " in text:
        raise ValueError("not a web address. Write https://host/path, without spaces.")
    return text


def secret_address(value: SecretStr) -> SecretStr:
    """Has the keys within an address masked too, as a server may repeat them in its answer."""
    address = value.get_secret_value().strip()
    for part in address.translate(str.maketrans("/?&=:@", "      ")).split():
        if len(part) >= _SHORTEST_KEY and "." not in part:
            remember_secret(part)
    return SecretStr(address)


def _secret_web_address(value: SecretStr) -> SecretStr:
    address = secret_address(value)
    web_address(address.get_secret_value())
    return address


def _authority(path: Path) -> Path:
    try:
        ssl.create_default_context(cafile=path)
    except OSError:
        remedy = "It should be readable, and have a line -----BEGIN CERTIFICATE-----."
        raise ValueError(f"{path} is not a certificate in PEM form. {remedy}") from None
    return path


SecretWebAddress = Annotated[Secret, AfterValidator(_secret_web_address)]
Authority = Annotated[ExistingPath, AfterValidator(_authority)]
