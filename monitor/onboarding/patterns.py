"""Writes a set of names as a few globs, such as SIL_FIN_*, that fit no other name."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Set

# Fewer names than this are clearer when they are spelled out.
LEAST_FOR_GLOB = 3

_WORD_END = re.compile(r"(?<=[_\-. ])")
_PLAIN = re.compile(r"[^*?\[\],]*")


def prefixes(name: str) -> Iterator[str]:
    """Its first word, its first two and so on, each with the separator that follows."""
    for found in _WORD_END.finditer(name):
        if _PLAIN.fullmatch(prefix := name[: found.start()]):
            yield prefix.upper()


def by_prefix(names: Iterable[str]) -> dict[str, set[str]]:
    index = defaultdict(set)
    for name in names:
        for prefix in prefixes(name):
            index[prefix].add(name)
    return index


def globs_for(wanted: Set[str], index: dict[str, set[str]]) -> list[str]:
    """`index` is `by_prefix` of all names. A name that no glob can stand for is listed itself."""
    fitting = {
        prefix
        for prefix in by_prefix(wanted)
        if len(index[prefix]) >= LEAST_FOR_GLOB and index[prefix] <= wanted
    }
    globs = set()
    for name in wanted:
        shortest = next((prefix for prefix in prefixes(name) if prefix in fitting), None)
        globs.add(f"{_longest_common(shortest, index)}*" if shortest else name)
    return sorted(globs)


def _longest_common(prefix: str, index: dict[str, set[str]]) -> str:
    """LOAD_SALES_ where all that begin with LOAD_ go on so, as it fits fewer future jobs."""
    names = index[prefix]
    return max((p for p in prefixes(min(names)) if len(index[p]) == len(names)), key=len)
