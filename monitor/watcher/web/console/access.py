"""Who may see the console: a password, and then a signed cookie."""

import hmac
import secrets
import threading
from collections import OrderedDict
from dataclasses import dataclass
from functools import cached_property

from monitor.common.clock import DAY, MINUTE
from monitor.watcher.state.store import read_mark, write_mark
from monitor.watcher.web.source import Source

VISIT_LASTS = 14 * DAY
GUESSING_PAUSE = MINUTE

_GUESSES = 5
_MOST_GUESSERS = 10_000
_LONGEST_NAME = 60


@dataclass(frozen=True)
class Visitor:
    name: str
    token: str
    """Every form carries it, and no other site can know it."""


class TooManyGuesses(Exception):
    pass


class Access:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._guesses: OrderedDict[str, list[float]] = OrderedDict()
        self._turn = threading.Lock()

    def sign_in(self, address: str, name: str, password: str) -> str | None:
        """The cookie, if the password is right."""
        now = self._source.clock()
        with self._turn:
            recent = [at for at in self._guesses.get(address, ()) if 0 <= now - at < GUESSING_PAUSE]
            if len(recent) >= _GUESSES:
                raise TooManyGuesses
            self._guesses.pop(address, None)
            if not is_same(password, self._password):
                self._guesses[address] = [*recent, now]
                if len(self._guesses) > _MOST_GUESSERS:
                    self._guesses.popitem(last=False)
                return None
        tidy = " ".join("".join(filter(str.isprintable, name)).split())[:_LONGEST_NAME]
        claim = f"{int(now + VISIT_LASTS)}.{tidy.encode().hex()}.{secrets.token_hex(8)}"
        return f"{claim}.{self._signature('cookie', claim)}"

    def visitor(self, cookie: str) -> Visitor | None:
        claim, _, signature = cookie.rpartition(".")
        if not claim or not is_same(signature, self._signature("cookie", claim)):
            return None
        expires, name, _ = claim.split(".")
        if int(expires) < self._source.clock():
            return None
        return Visitor(bytes.fromhex(name).decode() or "console", self._signature("form", claim))

    @property
    def _password(self) -> str:
        password = self._source.config.http.password
        return password.get_secret_value() if password else secrets.token_hex()

    def _signature(self, purpose: str, claim: str) -> str:
        # With the password in the key, changing it signs everybody out.
        key = f"{self._key}{self._password}".encode()
        return hmac.digest(key, f"{purpose}:{claim}".encode(), "sha256").hex()

    @cached_property
    def _key(self) -> str:
        """In the state, so that a restart or a takeover signs nobody out."""
        with self._source.store.reading() as connection:
            key: str | None = read_mark(connection, "", "console key")
        if key is None:
            with self._source.store.editing() as connection:
                key = read_mark(connection, "", "console key") or secrets.token_hex()
                write_mark(connection, "", "console key", key)
        return key


def is_same(given: str, secret: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), secret.encode())
