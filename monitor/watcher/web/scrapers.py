"""Remembers which jobs each scraper has met.

`increase()` ignores a counter's first sample, so a new job must first be shown at zero. That is
done for each scraper apart, lest a look with curl use up Prometheus's zero, and is stored, lest a
restart show a zero for the second time and so invent an increase.
"""

import threading
from contextlib import suppress
from hashlib import blake2b
from typing import NamedTuple

from sqlalchemy import Connection
from sqlalchemy.exc import SQLAlchemyError

from monitor.watcher.state.store import Store, read_mark, write_mark

_MOST = 64


class Shown(NamedTuple):
    """The jobs in one scrape: those up to an id, but for some that have never run."""

    highest: int
    absent: list[int]

    def lacks(self, job_id: int) -> bool:
        return job_id > self.highest or job_id in self.absent


class Scrapers:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._shown: dict[str, Shown] = {}
        self._unsaved = False
        self._turn = threading.Lock()

    def last_shown(self, connection: Connection, scraper: str) -> Shown | None:
        with self._turn:
            if not self._unsaved:
                stored = read_mark(connection, "", "scrapers") or {}
                self._shown = {key: Shown(*value) for key, value in stored.items()}
            return self._shown.get(_key(scraper))

    def note(self, scraper: str, shown: Shown) -> None:
        with self._turn:
            if self._shown.get(key := _key(scraper)) != shown:
                self._shown.pop(key, None)
                self._shown = dict([*self._shown.items(), (key, shown)][-_MOST:])
                self._unsaved = True
            if self._unsaved:
                with suppress(SQLAlchemyError):
                    with self._store.editing() as connection:
                        write_mark(connection, "", "scrapers", self._shown)
                    self._unsaved = False


def _key(scraper: str) -> str:
    return blake2b(scraper.encode(), digest_size=8).hexdigest()
