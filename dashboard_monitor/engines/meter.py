"""Counting statements, and the time spent waiting for them."""

import threading
import time
from collections.abc import Callable, Hashable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Generic, NamedTuple, TypeVar

Account = TypeVar("Account", bound=Hashable)
Metered = Callable[[], AbstractContextManager[None]]
"""Goes around one statement."""


class Spent(NamedTuple):
    statements: int = 0
    seconds: float = 0.0

    def plus(self, other: "Spent") -> "Spent":
        return Spent(self.statements + other.statements, self.seconds + other.seconds)


class Meter(Generic[Account]):
    """Threads can share one. Statements that run at once each count their own time."""

    def __init__(self) -> None:
        self._spent: dict[Account, Spent] = {}
        self._turn = threading.Lock()

    @contextmanager
    def statement(self, account: Account) -> Iterator[None]:
        start = time.perf_counter()
        try:
            yield
        finally:
            with self._turn:
                self._spent[account] = self._spent.get(account, Spent()).plus(Spent(1, time.perf_counter() - start))

    def take(self) -> dict[Account, Spent]:
        """What has been spent since it was last asked."""
        with self._turn:
            spent, self._spent = self._spent, {}
        return spent
