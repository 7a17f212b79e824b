"""Only one watcher at a time may write to a state database."""

from pathlib import Path
from typing import Protocol
from uuid import uuid4

from filelock import FileLock, Timeout
from sqlalchemy import Connection, Engine, func, or_, update
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.exc import OperationalError

from monitor.common.database import sqlstate
from monitor.common.errors import LoadwatchError
from monitor.common.timeouts import end_stalled
from monitor.watcher.state.tables import lease

LEASE_SECONDS = 6

_LOCK_TIMEOUT, _STATEMENT_TIMEOUT = "55P03", "57014"


class LeaseLost(LoadwatchError):
    """This watcher may no longer write to the state."""

    def __init__(self) -> None:
        super().__init__("Another watcher has taken over this state database.")


class Lease(Protocol):
    """The right to write to the state."""

    def acquire(self) -> bool: ...

    def renew(self, connection: Connection) -> None:
        """Runs first in every transaction that writes, and raises LeaseLost."""

    def release(self) -> None: ...


class FileLease:
    """The system drops the lock when its holder dies, so a restart never has to wait."""

    def __init__(self, database: Path) -> None:
        self._lock = FileLock(f"{database.resolve()}.lock", mode=0o600, thread_local=False)

    def acquire(self) -> bool:
        try:
            self._lock.acquire(blocking=False)
        except Timeout:
            return False
        return True

    def renew(self, connection: Connection) -> None:
        if not self._lock.is_locked:
            raise LeaseLost

    def release(self) -> None:
        self._lock.release(force=True)


class RowLease:
    """A row that expires by PostgreSQL's clock, so that the watchers' own need not agree."""

    _now = func.extract("epoch", func.clock_timestamp())

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._holder = uuid4().hex

    def acquire(self) -> bool:
        mine = {"holder": self._holder, "expires_at": self._now + LEASE_SECONDS}
        is_free = or_(lease.c.expires_at < self._now, lease.c.holder == self._holder)
        take = insert(lease).values(id=1, **mine)
        take = take.on_conflict_do_update(index_elements=["id"], set_=mine, where=is_free)
        try:
            with self._engine.begin() as connection:
                connection.exec_driver_sql("set local lock_timeout = '250ms'")
                return connection.scalar(take.returning(lease.c.id)) is not None
        except OperationalError as error:
            if sqlstate(error) != _LOCK_TIMEOUT:
                raise
            self._end_stalled()
            return False

    def renew(self, connection: Connection) -> None:
        try:
            if not self._expire_in(connection, LEASE_SECONDS):
                raise LeaseLost
        except OperationalError as error:
            # What holds the row may be a connection of this very watcher, which it has given up.
            if sqlstate(error) == _STATEMENT_TIMEOUT:
                self._end_stalled()
            raise

    def release(self) -> None:
        with self._engine.begin() as connection:
            self._expire_in(connection, -1)

    def _expire_in(self, connection: Connection, seconds: int) -> bool:
        mine = update(lease).where(lease.c.holder == self._holder)
        return connection.execute(mine.values(expires_at=self._now + seconds)).rowcount == 1

    def _end_stalled(self) -> None:
        end_stalled(self._engine, [lease.name], LEASE_SECONDS - 1)
