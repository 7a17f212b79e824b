"""Keeps passwords out of everything that is logged, stored or sent."""

import re
from collections.abc import Iterable, Iterator

MASK = "***"

# Shorter secrets would blank out ordinary words and numbers.
_SHORTEST_SECRET = 4
_secrets: tuple[str, ...] = ()

_QUOTED = r"""(?:"(?:\\.|[^"\\\n]){0,500}+"|'(?:''|[^'\n]){0,500}+')"""
# A bare value runs to the next space, or to the next `;name=` or `&name=`.
_VALUE = rf"(?:{_QUOTED}|\{{[^}}\n]{{0,500}}\}}|(?:[^\s;&]|[;&](?![\w .]{{1,40}}=|\s|$))++)"
_KEY = (
    r"(?:password|passwort|passwd|passphrase|kennwort|pwd|secret|token|(?<![a-z])pass|(?<=[?&])sig"
    r"|(?:api|access|account|secret|private)[_-]?key)"
)
# What databases and parsers say after such a word, when they are not giving one away.
_PROSE = (
    r"(?<=using password: )(?:yes|no)\)|(?<=unexpected token: )|(?<=unrecognized token: )"
    r"|invalid identifier|logon denied"
)
_ARGUMENTS = r"(?:[ \t]{1,9}\S{1,200}){0,20}?[ \t]{1,9}"
# Each shape is its trigger words and a pattern whose first group is hidden. The words are
# looked for first, because that is far quicker than a pattern on a long Java stack.
_SHAPES = [
    (words, re.compile(pattern, re.IGNORECASE))
    for words, pattern in [
        (
            ("pass", "pwd", "secret", "token", "key", "kennwort", "sig="),
            rf"""{_KEY}["']?[ \t]*+(?>=>|:=|=|:)[ \t]*+(?!{_PROSE})({_VALUE})""",
        ),
        (("-pass",), rf"(?<!\S)--?pass(?:word)?[ \t]+({_VALUE})"),
        (("password",), rf"(?:\bpassword\s{{1,9}}|setpassword\()({_QUOTED})"),
        (("password>",), r"password>([^<\n]{1,500})(?=</)"),
        (
            ("identified",),
            r"(?<!uniquely )\bidentified\s{1,9}(?:with\s\S{1,40}\s)?by\s{1,9}"
            rf"(?:values\s{{1,9}})?({_VALUE}(?:\s{{1,9}}replace\s{{1,9}}{_VALUE})?)",
        ),
        (("://",), r"://[^\s/:@]{0,200}:([^\s/]{1,500})(?=@)"),
        (("jdbc:oracle",), r"jdbc:oracle:\w{1,9}:[^\s/@]{1,200}/(\S{1,500})(?=@)"),
        (
            ("sqlplus", "sqlldr", "expdp", "impdp", "userid", "connect "),
            r"\b(?:(?:sqlplus|sqlldr|expdp|impdp)(?:\.exe)?(?:[ \t]{1,9}-\w{1,9}){0,9}[ \t]|userid="
            r"""|connect(?= [\w$#]{1,99}/))[ \t"']{0,9}[\w$#]{1,200}/("[^"\n]{1,500}"|[^\s@]+)""",
        ),
        (("mysql",), rf"\bmysql(?:dump|import)?{_ARGUMENTS}(?-i:-p)({_VALUE})"),
        (("sqlcmd", "bcp"), rf"\b(?:sqlcmd|bcp)(?:\.exe)?{_ARGUMENTS}(?-i:-P) ?({_VALUE})"),
        (("curl",), rf"\bcurl{_ARGUMENTS}(?:-u|--user) [^\s:]{{1,200}}:({_VALUE})"),
        (("authorization",), r"""authorization["']?[:=][ \t"']{0,9}(?:bearer|basic)[ \t]+(\S+)"""),
    ]
]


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


def _spans(text: str, patterns: Iterable[re.Pattern[str]]) -> Iterator[tuple[int, int]]:
    for secret in _secrets:
        if secret in text:
            yield from (found.span() for found in re.finditer(re.escape(secret), text))
    lowered = text.lower()
    for words, shape in _SHAPES:
        if any(word in lowered for word in words):
            yield from (found.span(1) for found in shape.finditer(text))
    for pattern in patterns:
        yield from (found.span() for found in pattern.finditer(text))
