"""What one run has opened or read, so that each of its steps need not do so again."""

import threading
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

Thing = TypeVar("Thing")


class Kept:
    """Threads can share one. Whatever fails to be made is tried again when it is next wanted."""

    def __init__(self) -> None:
        self._things: dict[Hashable, Any] = {}
        self._turns: dict[Hashable, threading.RLock] = {}

    def get(self, key: Hashable, make: Callable[[], Thing]) -> Thing:
        with self._turns.setdefault(key, threading.RLock()):
            if key not in self._things:
                self._things[key] = make()
            thing: Thing = self._things[key]
            return thing

    def all_of(self, kind: type[Thing]) -> list[Thing]:
        return [thing for thing in list(self._things.values()) if isinstance(thing, kind)]
