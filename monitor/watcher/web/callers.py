"""Who is calling: the address and name that a trusted proxy vouches for, and a limit on guesses."""

import hmac
import logging
import threading
from collections import OrderedDict
from dataclasses import dataclass
from ipaddress import IPv6Address, ip_address

from pydantic import SecretStr
from starlette.requests import Request

from monitor.common.clock import MINUTE, Clock
from monitor.watcher.settings.http import Http
from monitor.watcher.state.handover import LONGEST_NAME

log = logging.getLogger(__name__)

_GUESSES = 5
_GUESSING_PAUSE = MINUTE
_MOST_GUESSERS = 10_000


@dataclass(frozen=True)
class Caller:
    """Where a request comes from."""

    address: str
    uses_tls: bool
    name: str
    """The person whom a trusted proxy has signed in, or empty."""


def caller_of(request: Request, http: Http) -> Caller:
    headers = request.headers
    address = request.client.host if request.client else ""
    uses_tls = headers.get("origin", "").startswith("https:")
    if not _is_trusted(address, http):
        return Caller(address, uses_tls, "")
    # Each proxy appends its own client. What stands before an untrusted one may be made up.
    for hop in reversed(",".join(headers.getlist("x-forwarded-for")).split(",")):
        if hop.strip() and not _is_trusted(address := hop.strip(), http):
            break
    names = headers.getlist(http.user_header) if http.user_header else []
    # A second such header would be the visitor's own.
    name = names[0].encode("latin-1").decode(errors="replace") if len(names) == 1 else ""
    uses_tls = uses_tls or headers.get("x-forwarded-proto") == "https"
    return Caller(address, uses_tls, one_line(name)[:LONGEST_NAME])


def one_line(text: str) -> str:
    """Text that a person typed, without control characters and extra spaces."""
    return " ".join("".join(filter(str.isprintable, " ".join(text.split()))).split())


def is_same(given: str, secret: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), secret.encode())


class TooManyGuesses(Exception):
    """This address has to wait before it may try another password."""


class PasswordCheck:
    """Checks passwords, and makes an address wait after a few wrong ones."""

    def __init__(self, purpose: str, clock: Clock) -> None:
        self._purpose = purpose
        self._clock = clock
        self._guesses: OrderedDict[str, list[float]] = OrderedDict()
        self._lock = threading.Lock()

    def accepts(self, address: str, given: str, password: SecretStr | None) -> bool:
        now = self._clock()
        with self._lock:
            recent = [t for t in self._guesses.get(address, ()) if 0 <= now - t < _GUESSING_PAUSE]
            if len(recent) >= _GUESSES:
                raise TooManyGuesses
            if password and is_same(given, password.get_secret_value()):
                return True
            self._guesses[address] = [*recent, now]
            self._guesses.move_to_end(address)
            if len(self._guesses) > _MOST_GUESSERS:
                self._guesses.popitem(last=False)
        log.warning("A wrong password for the %s came from %s", self._purpose, address)
        return False


def _is_trusted(address: str, http: Http) -> bool:
    try:
        parsed = ip_address(address)
    except ValueError:
        return False
    if isinstance(parsed, IPv6Address):
        parsed = parsed.ipv4_mapped or parsed
    return any(parsed in network for network in http.trusted_proxies)
