"""Sorts things into groups."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import TypeVar

T = TypeVar("T")
K = TypeVar("K")


def grouped(items: Iterable[T], key: Callable[[T], K]) -> defaultdict[K, list[T]]:
    """Groups and their items keep their order. Any other key has an empty group."""
    groups = defaultdict(list)
    for each in items:
        groups[key(each)].append(each)
    return groups
