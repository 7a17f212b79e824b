"""The watcher on a temporary state and a clock that jumps, with outlets that only collect."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from math import inf
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from uuid import uuid4

from sqlalchemy import URL, Connection

from monitor.common.settings.databases import Database
from monitor.watcher.backtest.history_source import HistorySource
from monitor.watcher.config import WatcherConfig
from monitor.watcher.daemon.watcher import Watcher
from monitor.watcher.evaluation.summary import make_summary
from monitor.watcher.notify.channels.base import Send
from monitor.watcher.notify.channels.registry import Outlet
from monitor.watcher.notify.rendering import RenderedMessage
from monitor.watcher.settings.receivers import Receiver
from monitor.watcher.state.store import Store


@dataclass(frozen=True)
class Collected:
    at: float
    receiver: str
    rendered: RenderedMessage


Keep = Callable[[Collected], None]


class Simulation:
    def __init__(self, config: WatcherConfig, store: Store, start: float, keep: Keep) -> None:
        self.now = start
        self.problems: list[str] = []
        """Rules and templates that broke on the way."""
        self._keep = keep
        through = [
            Outlet(name, _Collector(name, self._collect), {name: receiver})
            for name, receiver in config.receivers.items()
        ]
        self.watcher = Watcher(config, store, clock=lambda: self.now, through=through)
        for health in self.watcher.health.repositories.values():
            health.up = health.ready = True

    def play(self, sources: Sequence[HistorySource], end: float) -> None:
        """Move the clock from one moment at which something happens to the next."""
        watcher = self.watcher
        turns = dict.fromkeys(watcher.dispatchers, inf)
        summary_at = self.now
        mail_at = inf
        while (now := min(summary_at, mail_at, *(source.next_at for source in sources))) <= end:
            self.now = now
            has_news = False
            for source in sources:
                if source.next_at <= now:
                    has_news |= source.advance(now)
            if summary_at <= now:
                summary_at = self._summarise(sources)
                has_news = True
            if has_news or mail_at <= now:
                for dispatcher, turn in turns.items():
                    if has_news or turn <= now:
                        turns[dispatcher] = max(dispatcher.deliver(), now + 1)
                mail_at = min(turns.values(), default=inf)
        broken = {rule: error for p in sources for rule, error in p.evaluator.broken_rules.items()}
        self.problems += [f"Rule {rule} is broken. {error}" for rule, error in broken.items()]

    def _collect(self, mail: Collected) -> None:
        self._keep(mail)
        problem = f"A template is broken. {mail.rendered.template_error}"
        if mail.rendered.template_error and problem not in self.problems:
            self.problems.append(problem)

    def _summarise(self, sources: Sequence[HistorySource]) -> float:
        config = self.watcher.config
        if config.summary is None:
            return inf
        for source in sources:
            source.flush(self.now)
        make_summary(self.watcher.store, config, self.watcher.health, self.now)
        return config.summary.at.after(self.now, config.summary.timezone or config.zone_of(""))


@contextmanager
def simulating(config: WatcherConfig, start: float, keep: Keep) -> Iterator[Simulation]:
    """`keep` is given each mail that would be sent."""
    with TemporaryDirectory(prefix="loadwatch-") as folder, _Scratch(Path(folder)) as store:
        simulation = Simulation(config, store, start, keep)
        try:
            yield simulation
        finally:
            simulation.watcher.close()


class _Scratch(Store):
    """Nothing in it has to last, so all is one transaction that is never committed."""

    def __init__(self, folder: Path) -> None:
        url = URL.create("sqlite", database=str(folder / "state.db"))
        super().__init__(Database.model_construct(url=url))
        self._connection = self.engine.connect()
        for pragma in ("journal_mode = off", "synchronous = off", "cache_size = -65536"):
            self._connection.connection.cursor().execute(f"pragma {pragma}").close()

    def __exit__(self, *details: object) -> None:
        self._connection.invalidate()
        self._connection.close()
        super().__exit__(*details)

    def reading(self) -> Any:
        return nullcontext(self._connection)

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        yield self._connection


class _Collector:
    """A channel for one receiver, whose content is only the key to a letter."""

    def __init__(self, receiver: str, keep: Keep) -> None:
        self._receiver = receiver
        self._keep = keep
        self._composed: dict[bytes, Collected] = {}

    def recipients(self, receiver: Receiver) -> Sequence[str]:
        return [self._receiver]

    def new_message_id(self) -> str:
        return uuid4().hex

    def encode(
        self,
        rendered: RenderedMessage,
        receiver: Receiver,
        message_id: str,
        thread: str | None,
        now: float,
    ) -> bytes:
        # The whole letter comes first, then its minimal form.
        self._composed.setdefault(message_id.encode(), Collected(now, self._receiver, rendered))
        return message_id.encode()

    @contextmanager
    def connect(self) -> Iterator[Send]:
        yield self._accept

    def _accept(self, content: bytes, recipients: Sequence[str]) -> dict[str, Any]:
        self._keep(self._composed.pop(content))
        return {}
