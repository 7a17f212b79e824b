"""Tells whether two causes are one fault: values may differ, but codes and names may not."""

import re
from collections.abc import Sequence
from hashlib import blake2b

_QUOTED = re.compile(r"""(?<!\w)[Nu]?'[^']*'|"[^"]*"|`[^`]*`""")
_BEFORE_A_VALUE = re.compile(
    r"\b(?:values?|entry|string|literal|input|date|timestamp|time|number|numeric|convert|parse"
    r"|record|row|id|got|text|containing|(?<!not )found|error in"
    r"|(?:type|enum) [\w ()]{1,40}:|range:|float:|base \d+:)"
    r"(?: is| of| was)?:? ?$",
    re.IGNORECASE,
)
_NAME_WORD = (
    r"(?:name|object|table|view|column|field|identifier|constraint|index|key|user|login|role|class"
    r"|database|schema|procedure|function|sequence|type|module|named|attribute|file|directory|host"
    r"|server|link|variable|property|warehouse|stage|relation|keyword|near|filegroup|KeyError"
    r"|alias|reference|component|package|trigger|partition|synonym|queue|bucket|folder|path|option"
    r"|parameter|method|collation|service|instance|account|program|command|resolve"
    r"|not found|exists?)"
)
_BEFORE_A_NAME = re.compile(rf"\b{_NAME_WORD}s?:? ?$", re.IGNORECASE)
# A database or a tool says so when it quotes a value. A site's own message may not.
_BY_A_VENDOR = re.compile(
    r"\b(?:ORA-(?!20\d{3})|PLS-|KUP-|SQL\d{4})|\[Err(?:or|no) \d+\]|SQL compilation error"
    r"|(?:Analysis|Semantic)Exception|\w: (?:cannot|failed to) "
)
_AFTER_A_NAME = re.compile(
    r" (?:is not (?:defined|a rec)|does ?n.t exist|not found|cannot be null)"
)
_LIKE_A_NAME = re.compile(r"'(?:[A-Za-z][\w$#]*[._][A-Za-z][\w$#.]*|(?:/|\w:\\).*)'")
_VALUES = re.compile(
    r"(?<=\))=\(.*\)|=\([^)]*\)|(?<=value is )\(.*\)|(?<=values )\(.*\)|(?<=row contains )\(.*\)"
    r"|(?<=value: )[^\s'\"]+|(?<=ID: )[\w/+=-]+"
    r"|@[0-9a-f]{4,}\b|\b[CIE]\$_\w+|_SYSSMU\w+|\b[0-9a-fA-F-]{16,}\b"
    r"|(?<![^\W_])(?=[a-f]*\d)(?=\d*[a-f])[0-9a-f]{8,}(?![^\W_])"
    r"|\b0x[0-9a-fA-F]+|\b\d\d?-[A-Za-z]{3}-\d+"
    r"|\b[Ss]cript\d+|(?<=/tmp/)(?:tmp\.?|sort|sed)\w{6,10}\b|#sql[\w-]+|\bSYS_(?:SUB)?P\d+"
    r"|(?<=___)[0-9A-F]{12}\b|(?<=values: )\[.*\]|(?<=SQLCODE=-433, ).*"
    r"|(?<=shared pool\",).*"
    r"|\b(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun),? (?:\d\d? )?[A-Z][a-z]{2} \d+"
)
_ASSIGNED = re.compile(r"(\w*)=[^\s#]+")
_KEPT_KEY = re.compile(rf"SQL[A-Z]+|TABLEID|COLNO|{_NAME_WORD}", re.IGNORECASE)
_NUMBER = re.compile(r"(?P<host>\b\d{1,3}(?:\.\d{1,3}){3}\b)|\d+")
_BEFORE_A_CODE = re.compile(
    r"\b(?:SQLCODE=-?|SQLSTATE[= ]|(?:SQLERRMC|TBSPACEID|TABLEID|COLNO)="
    r"|(?:errno|error|status|code|http|returned|msg|arguments):? \[?)$",
    re.I,
)
_DATE = re.compile(r"(?:19|20)\d{4,}")


def cause_key(text: str, codes: Sequence[str]) -> str:
    """`codes` are those in the text."""
    likeness = _QUOTED.sub(_quoted, _VALUES.sub("#", text))
    likeness = _NUMBER.sub(_number, _ASSIGNED.sub(_assigned, likeness))
    return blake2b(" ".join([*codes, likeness]).encode(), digest_size=8).hexdigest()


def _before(found: re.Match[str]) -> str:
    return found.string[max(0, found.start() - 50) : found.start()]


def _quoted(found: re.Match[str]) -> str:
    """SQL has names in double quotes and values in single ones, but messages mix them up."""
    before = _before(found)
    if _BEFORE_A_VALUE.search(before):
        return "#"
    is_name = (
        not found[0].endswith("'")
        or _BEFORE_A_NAME.search(before)
        or _AFTER_A_NAME.match(found.string, found.end())
        or _BY_A_VENDOR.search(found.string, 0, found.start())
        or _LIKE_A_NAME.fullmatch(found[0])
    )
    return found[0] if is_name else "#"


def _assigned(found: re.Match[str]) -> str:
    return found[0] if _KEPT_KEY.fullmatch(found[1]) else f"{found[1]}#"


def _number(found: re.Match[str]) -> str:
    """A code stays, and so does a number within a name, as in SYS_C0071, unless it is a date."""
    before, digits = _before(found), found[0]
    if before.endswith("_"):
        is_in_name = len(digits) < 3
    else:
        is_in_name = before[-1:].isalpha() and not before[-2:-1].isdigit()
    is_kept = (is_in_name and not _DATE.fullmatch(digits)) or _BEFORE_A_CODE.search(before)
    return digits if is_kept or found["host"] else "#"
