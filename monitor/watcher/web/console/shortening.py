"""Cuts a long list so that no kind of entry pushes out another."""

from collections.abc import Hashable, Iterable
from itertools import chain, zip_longest
from typing import TypeVar

T = TypeVar("T", bound=Hashable)

_NOTABLE_SHARE = 0.05


def in_turn(lists: Iterable[Iterable[T]], most: int) -> list[T]:
    """The first of each list, then the second of each, and so on. Nothing comes twice."""
    taken = (entry for entry in chain.from_iterable(zip_longest(*lists)) if entry is not None)
    return list(dict.fromkeys(taken))[:most]


def stands_out(seconds: float | None, longest: float | None) -> bool:
    """Whether a length is worth a place beside the longest."""
    return bool(seconds and longest and seconds >= longest * _NOTABLE_SHARE)
