"""Walking a graph that is given as each node's neighbours."""

from collections.abc import Collection, Iterator, Mapping
from typing import TypeVar

T = TypeVar("T")


def reachable(edges: Mapping[T, Collection[T]], *starts: T) -> set[T]:
    """The starts included."""
    found, frontier = set(starts), list(starts)
    while frontier:
        fresh = set(edges.get(frontier.pop(), ())) - found
        found |= fresh
        frontier += fresh
    return found


def paths(edges: Mapping[str, Collection[str]], start: str) -> Iterator[list[str]]:
    """The shortest way to each name that can be reached, the start included."""
    seen, found = {start}, [[start]]
    for path in found:
        yield path
        fresh = sorted(set(edges.get(path[-1], ())) - seen)
        seen.update(fresh)
        found += ([*path, each] for each in fresh)
