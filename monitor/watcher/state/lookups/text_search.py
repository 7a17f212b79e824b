"""Finds words in a column, in any letter case of any alphabet."""

import re
import unicodedata

from sqlalchemy import ColumnElement, Connection, and_, or_, true


def contains_all(
    connection: Connection, text: ColumnElement[str], words: str
) -> ColumnElement[bool]:
    """Both cases are spelled out, because a database may know only those of ASCII."""

    def contains(word: str) -> ColumnElement[bool]:
        if word.isascii():
            if connection.dialect.name == "sqlite":
                return text.contains(word, autoescape=True)  # Its LIKE ignores case.
            return text.icontains(word, autoescape=True)
        if connection.dialect.name == "sqlite":
            glob = "".join(_cases(c) or (f"[{c}]" if c in "*?[" else c) for c in word)
            return text.bool_op("GLOB")(f"*{glob}*")
        return text.regexp_match("".join(_cases(c) or re.escape(c) for c in word))

    # The upper case of some letters is two letters: "straße" is to find STRASSE.
    spellings = ({word, word.casefold()} for word in unicodedata.normalize("NFC", words).split())
    return and_(true(), *(or_(*map(contains, sorted(choices))) for choices in spellings))


def _cases(letter: str) -> str:
    cases = {case for case in (letter, letter.lower(), letter.upper()) if len(case) == 1}
    return f"[{''.join(sorted(cases))}]" if len(cases) > 1 else ""
