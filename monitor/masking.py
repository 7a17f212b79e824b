"""Keeps passwords out of everything that is logged, stored or sent."""

import re
from collections.abc import Iterable

MASK = "***"

# Shorter secrets would blank out ordinary words and numbers.
_SHORTEST_SECRET = 4
_secrets: tuple[str, ...] = ()

_VALUE = r"""(?:"[^"\n]{0,500}"|'[^'\n]{0,500}'|\{[^}\n]{0,500}\}|[^\s;&]+)"""
# Each shape is its trigger words and a pattern whose first group is kept. The words are
# looked for first, because that is far quicker than a pattern on a long Java stack.
_SHAPES = [
    (words, re.compile(pattern, re.IGNORECASE))
    for words, pattern in [
        (
            ("pass", "pwd", "secret", "token", "key", "kennwort"),
            r"((?:password|passwort|passwd|passphrase|kennwort|pwd|secret|token|(?<![a-z])pass"
            rf"""|(?:api|access|account|secret)[_-]?key)["']?[ \t]*(?:=>|=|:)[ \t]*){_VALUE}""",
        ),
        (("-pass",), rf"((?<!\S)--?pass(?:word)?[ \t]+){_VALUE}"),
        (("password",), r"""(\bpassword\s{1,9})(?:'[^'\n]{0,500}'|"[^"\n]{0,500}")"""),
        (("identified",), rf"(\bidentified\s{{1,9}}by\s{{1,9}}(?:values\s{{1,9}})?){_VALUE}"),
        (("://",), r"(://[^\s/:@]{0,200}:)[^\s/]{1,500}(?=@)"),
        (("jdbc:oracle",), r"(jdbc:oracle:\w{1,9}:[^\s/@]{1,200}/)\S{1,500}(?=@)"),
        (
            ("sqlplus", "sqlldr", "expdp", "impdp", "userid", "connect "),
            r"(\b(?:sqlplus|sqlldr|expdp|impdp|userid=|connect(?= [\w$#]{1,99}/))"
            r"""(?:[ \t]{1,9}-\w{1,9}){0,9}[ \t"']{0,9}[\w$#]{1,200}/)[^\s@]+""",
        ),
        (("authorization",), r"""(authorization["']?:[ \t"']{0,9}(?:bearer|basic)[ \t]+)\S+"""),
    ]
]


def remember_secret(secret: str) -> None:
    """Have `mask` hide this value wherever it turns up from now on."""
    global _secrets
    if len(secret) >= _SHORTEST_SECRET and secret not in _secrets:
        _secrets = tuple(sorted((*_secrets, secret), key=len, reverse=True))


def mask(text: str, patterns: Iterable[re.Pattern[str]] = ()) -> str:
    """Hide known secrets, anything shaped like a password, and the user's own patterns."""
    for secret in _secrets:
        text = text.replace(secret, MASK)
    lowered = text.lower()
    for words, shape in _SHAPES:
        if any(word in lowered for word in words):
            text = shape.sub(rf"\1{MASK}", text)
    for pattern in patterns:
        text = pattern.sub(MASK, text)
    return text
