"""Finds the cause in an error chain by its codes, which stay the same in every language."""

import re
from dataclasses import dataclass
from hashlib import blake2b

from monitor.common.codes import STOPPED

LONGEST_CAUSE = 400
# The cause stands at the head of a chain; what follows is stack and repeated SQL.
_SEARCHED = 60_000

_CODE = re.compile(r"\b(?:ORA|PLS|TNS|KUP|SP2|DPY|DPI|ODI|LW)-\d{4,5}\b|\bSQLCODE=-\d{1,5}")
_DATABASE_ERROR = re.compile(
    r"\b((?:ORA|PLS|TNS|KUP|SP2|DPY|DPI)-\d{4,5})(?:\s?[:\uff1a]|, TNS:)[^\n]*"
)
# These say where an error happened, or that one did, and the next code says what it was.
_SIGNPOSTS = frozenset(
    f"ORA-{number:05}"
    for number in (604, 2063, 4088, 6512, 6550, 12008, 12012, 12801, 29913, 29400)
)
_LEVEL = re.compile(r"\s*ODI-(?:121[79]|122[678]|1236|124[01]|1298|151[89]|1590|17517)\b")
_CAUSED_BY = re.compile(r"Caused [Bb]y:[ \t]*([^\n]*)")
_FRAME = re.compile(r"^[ \t]+(?:at [\w$./<>]+\(|\.\.\. \d+ more)[^\n]*\n?", re.MULTILINE)
_INLINE_FRAME = re.compile(r"\sat (?:[\w$]{1,80}\.){2,20}[\w$<>]{1,80}\(")
_JAVA_CLASS = re.compile(r"(?:[a-z]\w*\.)+([A-Z][\w$]*)(?::\s*|$)")
_PYTHON_ERROR = re.compile(r"Traceback \(most recent call last\):\n(?:[ \t][^\n]*\n|\n)*([^\n]+)")
_STEP = re.compile(r"^ODI-1226: (?:Step|Schritt) (.{1,436}?) (?:fails after|nach) \d", re.MULTILINE)
_TASK = re.compile(
    r"^ODI-122[78]: (?:Task|Aufgabe) (.{1,900}?)-? (?:fails on|bei Ziel|bei Quell)", re.MULTILINE
)
_STOP = re.compile(
    rf"{STOPPED}|ORA-01013"
    r"|(?:ODI-\d+: )?(?:the )?session (?:\S+ ){0,5}(?:stopped|killed|cancell?ed)\b"
    r"|(?:stopped|killed|cancell?ed) (?:by (?:the |an? )?(?:user|operator)|because)",
    re.IGNORECASE,
)
_BLAMES_CHILD = re.compile(r"scenario did not end properly|child (?:session|scenario)", re.I)
_VARYING = re.compile(
    r"'[^']*'|=\([^)]*\)|=\S+|@[0-9a-f]{4,}\b|\b[CIE]\$_\w+|\b[0-9a-fA-F-]{16,}\b|\d+"
)


@dataclass(frozen=True, slots=True)
class Cause:
    text: str
    codes: tuple[str, ...]
    """Every code in the chain, the cause's own first."""
    key: str
    """Equal for like failures, whatever their numbers and values."""
    stopped: bool
    vague: bool
    """It says only that something beneath it failed."""


def cause_of(message: str) -> Cause:
    chain = without_stack(message[:_SEARCHED].replace("\r\n", "\n"))
    found = _database_error(chain) or _innermost(chain) or _first_plain_line(chain)
    levels = chain.strip().rpartition("\n")[2]
    text = _tidy(found or levels)
    own = _CODE.findall(text)
    likeness = " ".join([*own[:1], _VARYING.sub("#", text)]) if found else ""
    return Cause(
        text=text,
        codes=tuple(dict.fromkeys([*own, *_CODE.findall(chain)]))[:10],
        key=blake2b(likeness.encode(), digest_size=8).hexdigest(),
        stopped=bool(_STOP.match(text)),
        vague=not found or (bool(_BLAMES_CHILD.search(text)) and not _DATABASE_ERROR.match(text)),
    )


def without_stack(message: str) -> str:
    return _FRAME.sub("", message)


def step_and_task(message: str) -> tuple[str | None, str | None]:
    """The names that an English or German chain gives, for when the log tables have none."""
    step, task = (pattern.search(message, 0, 4000) for pattern in (_STEP, _TASK))
    return step[1] if step else None, task[1] if task else None


def _database_error(chain: str) -> str | None:
    errors = list(_DATABASE_ERROR.finditer(chain))
    for error in errors:
        # A flattened message holds the signpost and the real error on one line.
        while error[1] in _SIGNPOSTS and (inner := _DATABASE_ERROR.search(error[0], 10)):
            error = inner
        if error[1] not in _SIGNPOSTS:
            return error[0]
    return errors[0][0] if errors else None


def _innermost(chain: str) -> str | None:
    causes: list[str] = [cause for cause in _CAUSED_BY.findall(chain) if cause.strip()]
    if not causes or "Traceback (most recent" in causes[0] or "Jython" in causes[0]:
        script = _PYTHON_ERROR.search(chain)
        return script[1] if script else next(iter(causes), None)
    # A driver's or ODI's own words say more than the socket error beneath them.
    for cause in causes:
        words = _tidy(cause)
        if not _LEVEL.match(words) and (_CODE.match(words) or "SQL" in cause.partition(":")[0]):
            return cause
    if not _JAVA_CLASS.match(causes[0]) and not _LEVEL.match(causes[0]):
        return causes[0]
    worded = [cause for cause in causes if not _JAVA_CLASS.fullmatch(cause[:300].strip())]
    return (worded or causes)[-1]


def _first_plain_line(chain: str) -> str | None:
    return next((ln for ln in chain.splitlines() if ln.strip() and not _LEVEL.match(ln)), None)


def _tidy(line: str) -> str:
    text = _INLINE_FRAME.split(line[: 4 * LONGEST_CAUSE].strip(), maxsplit=1)[0]
    while java := _JAVA_CLASS.match(text):
        text = text[java.end() :] or java[1]
    text = " ".join(text.split())
    return text if len(text) <= LONGEST_CAUSE else text[: LONGEST_CAUSE - 1] + "…"
