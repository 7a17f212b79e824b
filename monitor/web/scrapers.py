"""Remembers which jobs each scraper has met.

`increase()` ignores a counter's first sample, so a new job must first be shown at zero. That is
done for each scraper apart, lest a look with curl use up Prometheus's zero, and is stored, lest a
restart show a zero for the second time and so invent an increase.
"""

from collections.abc import Callable
from contextlib import suppress
from hashlib import blake2b

from sqlalchemy import Connection
from sqlalchemy.exc import SQLAlchemyError

from monitor.state.store import Store, read_mark, write_mark

_MOST = 64


class Scrapers:
    def __init__(self, store: Store) -> None:
        self._store = store
        # For each, the highest job id that it has met and the lower ones that it has not.
        self._met: dict[str, tuple[int, list[int]]] = {}
        self._unsaved = False

    def meet(
        self, connection: Connection, scraper: str, highest: int, absent: list[int]
    ) -> Callable[[int], bool]:
        """Note what this scrape shows. Gives the test of whether a job is new to the scraper."""
        if not self._unsaved:
            self._met = dict(read_mark(connection, "", "scrapers") or {})
        key = blake2b(scraper.encode(), digest_size=8).hexdigest()
        # To a stranger nothing is new: it has no earlier sample to compare with.
        before = self._met.pop(key, None)
        known, missed = before or (highest, absent)
        self._unsaved |= before is None or (known, missed) != (highest, absent)
        self._met = dict([*self._met.items(), (key, (highest, absent))][-_MOST:])
        return lambda job_id: job_id > known or job_id in missed

    def save(self) -> None:
        if self._unsaved:
            with suppress(SQLAlchemyError):
                with self._store.editing() as connection:
                    write_mark(connection, "", "scrapers", self._met)
                self._unsaved = False
