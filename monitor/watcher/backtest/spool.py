"""A repository's past attempts in the order of their starts, kept on disk."""

import marshal
import sqlite3
from collections.abc import Iterable, Iterator
from dataclasses import fields
from math import ceil, inf
from operator import attrgetter

from monitor.watcher.records import Attempt

_BATCH = 5000

values_of = attrgetter(*(field.name for field in fields(Attempt)))


class Spool:
    """Sorts attempts in a temporary file, as a large site's history does not fit in memory.

    Those that ended before `start` come first and are silent, as at a watcher's first start.
    """

    def __init__(self, attempts: Iterable[Attempt], start: float) -> None:
        self._start = start
        self._file = sqlite3.connect("")
        self._file.execute("create table spool (began real, attempt blob)")
        self._file.executemany("insert into spool values (?, ?)", map(self._row, attempts))
        query = "select count(*) filter (where began > ?), min(began) from spool"
        self.size, oldest = self._file.execute(query, [-inf]).fetchone()
        """How many are not silent."""
        self.covers_from: float = start if oldest is None else ceil(max(start, oldest))
        """What came before the oldest row has been purged, and is no missed deadline."""

    def batches(self) -> Iterator[list[Attempt]]:
        ordered = self._file.execute("select attempt from spool order by began")
        while batch := ordered.fetchmany(_BATCH):
            yield [Attempt(*marshal.loads(values)) for (values,) in batch]

    def close(self) -> None:
        self._file.close()

    def _row(self, attempt: Attempt) -> tuple[float, bytes]:
        attempt.silent = attempt.at < self._start and attempt.finished
        return -inf if attempt.silent else start_of(attempt), marshal.dumps(values_of(attempt))


def start_of(attempt: Attempt) -> float:
    return min(attempt.began_at or attempt.at, attempt.at)
