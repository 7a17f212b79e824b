"""A tree of names, in which a node stands for every leaf below it."""

from collections.abc import Iterable
from typing import Any

from monitor.common.settings.document import Document, Location
from monitor.runner.execution_plans.definitions import members

Place = tuple[Document, Location]


class Hierarchy:
    """Trees from several files. A leaf may stand under many nodes, and a node in many places."""

    def __init__(self, trees: Iterable[tuple[Any, Document, Location]]) -> None:
        self.leaves: dict[str, Place] = {}
        """In the order written, each with its first place."""
        self.nodes: dict[str, Place] = {}
        self._leaves_of: dict[str, list[str]] = {}
        self._nodes_of: dict[str, list[str]] = {}
        for content, document, location in trees:
            self._add("", content, document, location)

    def _add(self, parent: str, content: Any, document: Document, location: Location) -> None:
        leaves = self._leaves_of.setdefault(parent, [])
        nodes = self._nodes_of.setdefault(parent, [])
        for name, below, place in members(content, location):
            if below is None:
                leaves.append(name)
                self.leaves.setdefault(name, (document, place))
            else:
                nodes.append(name)
                self.nodes.setdefault(name, (document, place))
                self._add(name, below, document, place)

    def below(self, name: str) -> set[str]:
        """The leaves under a node, at any depth. Any other name stands for itself."""
        if name not in self.nodes:
            return {name}
        leaves: set[str] = set()
        seen, waiting = {name}, [name]
        while waiting:
            node = waiting.pop()
            leaves.update(self._leaves_of[node])
            unseen = set(self._nodes_of[node]) - seen
            seen |= unseen
            waiting += unseen
        return leaves
