"""What the pollers and dispatchers of one configuration share."""

from collections.abc import Callable
from dataclasses import dataclass

from monitor.common.clock import Clock
from monitor.watcher.config import WatcherConfig
from monitor.watcher.evaluation.evaluator import Evaluator
from monitor.watcher.evaluation.self_alerts import SelfAlerts
from monitor.watcher.notify.batch_hold import BatchHold
from monitor.watcher.notify.rendering import Templates
from monitor.watcher.rules.registry import RuleSet
from monitor.watcher.state.health import Health
from monitor.watcher.state.ledger import Ledger
from monitor.watcher.state.store import Store


@dataclass(frozen=True)
class Services:
    """The dependencies of the watcher's parts. A reload makes new ones."""

    config: WatcherConfig
    store: Store
    clock: Clock
    """The time of day."""
    ticks: Clock
    """What intervals run on: the monotonic clock in the daemon, and `clock` elsewhere."""
    health: Health
    self_alerts: SelfAlerts
    templates: Templates
    batch_hold: BatchHold
    rule_set: RuleSet
    wake: Callable[[], None]
    """Tells the dispatchers that there is something new to send."""
    stopping: Callable[[], bool]

    def evaluator(self, repository: str, judge_from: float) -> Evaluator:
        return Evaluator(
            Ledger(self.store, repository),
            self.rule_set,
            self.config,
            judge_from=judge_from,
            clock=self.clock,
            ticks=self.ticks,
            hold=self.batch_hold.hold,
        )
