"""The occasional read, which may scan: it finds whatever the poll cannot.

A sweep only names the rows that differ from the ledger. The poll reads those again, so a slow
sweep can never overwrite newer knowledge with older.
"""

from array import array
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from monitor.common.clock import HOUR, MINUTE, Clock
from monitor.common.codes import SUCCEEDED
from monitor.watcher.sources.base import Known
from monitor.watcher.sources.odi.reader import BadValue, Reader
from monitor.watcher.sources.odi.rows import fingerprint, is_storable, wall_clock

LONGEST_SWEEP = 15 * MINUTE
# Covers an hour that comes twice, a slow commit and a clock that is somewhat off.
OVERLAP = 2 * HOUR

_SHORTEST_PAUSE = 15
_LONGEST_PAUSE = 15 * MINUTE


@dataclass(frozen=True)
class Scope:
    """Which rows of one table a sweep compares with the ledger."""

    since: float
    """Successes that ended earlier are left alone."""
    highest: int
    """Higher numbers are the poll's business."""


@dataclass(frozen=True)
class Swept:
    """A sweep's result: by kind, the numbers whose rows differ from the ledger."""

    began_at: float
    seconds: float
    suspects: Mapping[str, Sequence[int]]

    @property
    def pause(self) -> float:
        """The wait that keeps sweeps to 0.1% of the time, within limits."""
        return min(max(self.seconds * 1000, _SHORTEST_PAUSE), _LONGEST_PAUSE)


def sweep(
    reader: Reader, known: Known, scopes: Mapping[str, Scope], now: float, clock: Clock
) -> Swept:
    started = clock()
    suspects = {kind: _suspects(reader, known, kind, scope) for kind, scope in scopes.items()}
    return Swept(now, max(0, clock() - started), suspects)


def _suspects(reader: Reader, known: Known, kind: str, scope: Scope) -> Sequence[int]:
    # Hashes keep this small where a repository holds years of failures.
    unmatched: dict[int, int] = {}
    successes = _Digests()
    for stored in known.fingerprints(kind, scope.since - HOUR):
        number, _, status, *_ = stored
        if status in SUCCEEDED:
            successes.add(hash(stored))
        else:
            unmatched[hash(stored)] = number
    successes.sort()
    suspects = array("q")
    since = wall_clock(scope.since, reader.settings.timezone)
    for rows in _scan(reader, f"{kind}s_sweep", since):
        for row in filter(is_storable, rows):
            found = fingerprint(row)
            digest = hash(found)
            is_known = digest in successes or unmatched.pop(digest, None) is not None
            if not is_known and found[0] <= scope.highest:
                suspects.append(found[0])
    suspects.extend(unmatched.values())
    return array("q", sorted(suspects))


class _Digests:
    """A set of hashes at 8 bytes each, as a long outage may leave millions. Sort it before use."""

    _PARTS = 256  # Each is sorted alone, so that few are Python objects at a time.

    def __init__(self) -> None:
        self._parts: dict[int, array[int]] = defaultdict(lambda: array("q"))

    def add(self, digest: int) -> None:
        self._parts[digest % self._PARTS].append(digest)

    def sort(self) -> None:
        for key, part in self._parts.items():
            self._parts[key] = array("q", sorted(part))

    def __contains__(self, digest: int) -> bool:
        part = self._parts[digest % self._PARTS]
        index = bisect_left(part, digest)
        return index < len(part) and part[index] == digest


def _scan(reader: Reader, statement: str, since: datetime) -> Iterator[Sequence[Sequence[Any]]]:
    try:
        yield from reader.stream(statement, since=since)
    except BadValue:
        # Now every row looks changed, and is read again by its number, where a bad one costs less.
        yield from reader.stream(statement, keys_only=True, since=since)
