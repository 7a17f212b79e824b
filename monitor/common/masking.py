"""Keeps passwords out of everything that is logged, stored or sent."""

import re
from collections.abc import Iterable, Iterator

from monitor.common.password_shapes import Span, password_spans

MASK = "***"

# Shorter secrets would blank out ordinary words and numbers.
_SHORTEST_SECRET = 4
_secrets: tuple[str, ...] = ()

# Most of a long error is Java's stack, which holds no values and need not be searched.
_FRAMES = re.compile(r"\n(?:[ \t]++at [\w$./<>]++\([\w$.: ]*+\)\r?\n)++")
_SECRET_VARIABLE = re.compile(rf"^([^=\n]*+=[ ]?{re.escape(MASK)}).+", re.MULTILINE)


def remember_secret(secret: str) -> None:
    """Have `mask` hide this value wherever it turns up from now on."""
    global _secrets
    if len(secret) >= _SHORTEST_SECRET and secret not in _secrets:
        _secrets = (*_secrets, secret)


def mask(text: str, patterns: Iterable[re.Pattern[str]] = ()) -> str:
    """Hide known secrets, anything shaped like a password, and the user's own patterns."""
    # All are looked for in the untouched text, so that hiding one cannot disguise another.
    pieces: list[str] = []
    shown_from = 0
    for start, end in sorted(span for span in _spans(text, patterns) if span[0] < span[1]):
        if start > shown_from or not pieces:
            pieces += text[shown_from:start], MASK
        shown_from = max(shown_from, end)
    return "".join(pieces) + text[shown_from:]


def mask_variables(lines: str, patterns: Iterable[re.Pattern[str]] = ()) -> str:
    """For one NAME=value to a line, where a secret may hold spaces and ends only with its line."""
    return _SECRET_VARIABLE.sub(r"\1", mask(lines, patterns))


def _spans(text: str, patterns: Iterable[re.Pattern[str]]) -> Iterator[Span]:
    for secret in _secrets:
        if secret in text:
            yield from (found.span() for found in re.finditer(re.escape(secret), text))
    start = 0
    for end, next_start in [*(frames.span() for frames in _FRAMES.finditer(text)), (len(text), 0)]:
        for first, last in password_spans(text[start:end]) if start < end else ():
            yield start + first, start + last
        start = next_start
    for pattern in patterns:
        yield from (found.span() for found in pattern.finditer(text))
