"""Who may use the console: a person whom a trusted proxy names, or who has given the password."""

import hmac
import secrets
from dataclasses import dataclass
from functools import cached_property

from monitor.common.clock import DAY
from monitor.watcher.state import sign_ins
from monitor.watcher.web.backend import Backend
from monitor.watcher.web.callers import Caller, PasswordCheck

SIGN_IN_LASTS = 14 * DAY


@dataclass(frozen=True)
class Visitor:
    """A person who is signed in."""

    name: str
    token: str
    """Every form carries it, and no other site can know it."""
    can_sign_out: bool


class Access:
    """Signs people in and out. A cookie is a random key to a record in the state."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._passwords = PasswordCheck("console", backend.clock)

    def sign_in(self, caller: Caller, name: str, password: str) -> str | None:
        """The cookie, if the password is right. May raise TooManyGuesses."""
        backend = self._backend
        if not self._passwords.accepts(caller.address, password, backend.config.http.password):
            return None
        cookie = secrets.token_hex()
        digest = self._digest("cookie", cookie)
        sign_ins.add_sign_in(backend.store, digest, name, backend.clock(), SIGN_IN_LASTS)
        return cookie

    def sign_out(self, cookie: str) -> None:
        sign_ins.end_sign_in(self._backend.store, self._digest("cookie", cookie))

    def visitor(self, caller: Caller, cookie: str) -> Visitor | None:
        backend = self._backend
        if caller.name:
            return Visitor(caller.name, self._digest("proxy form", caller.name), False)
        if not (cookie and backend.config.http.password):
            return None
        digest = self._digest("cookie", cookie)
        name = sign_ins.signed_in_name(backend.store, digest, backend.clock())
        return Visitor(name, self._digest("form", cookie), True) if name else None

    def _digest(self, purpose: str, text: str) -> str:
        # With the password in the key, changing it signs everybody out.
        password = self._backend.config.http.password
        key = self._key + (password.get_secret_value() if password else "")
        message = f"{purpose}:{text}".encode(errors="replace")
        return hmac.digest(key.encode(), message, "sha256").hex()

    @cached_property
    def _key(self) -> str:
        return sign_ins.console_key(self._backend.store)
