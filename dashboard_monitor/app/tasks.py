"""Work that can outlast a request, which a proxy cuts short: Databricks Apps allows 120 seconds."""

import logging
import secrets
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Generic, TypeVar

from dashboard_monitor.app.forms import Form
from dashboard_monitor.errors import MonitorError
from dashboard_monitor.model.records import utc_now

T = TypeVar("T")

Progress = Callable[[str], None]
"""Takes a sentence that says what the work is doing now."""

_DOUBLE_CLICK = timedelta(seconds=2)
_MOST_KEPT = 20

_log = logging.getLogger(__name__)


@dataclass
class Task(Generic[T]):
    title: str
    person: str
    form: Form
    id: str = field(default_factory=lambda: secrets.token_hex(8))
    asked_at: datetime = field(default_factory=utc_now)
    ended_at: datetime | None = None
    step: str = "It is waiting for an earlier one to end."
    outcome: Future[T] = field(default_factory=Future)

    @property
    def seconds(self) -> int:
        return int((utc_now() - self.asked_at).total_seconds())

    def ends_within(self, seconds: float) -> bool:
        return bool(wait([self.outcome], seconds).done)

    def is_repeated_by(self, person: str, form: Form) -> bool:
        is_recent = self.ended_at is None or utc_now() - self.ended_at < _DOUBLE_CLICK
        return is_recent and (person, form.values) == (self.person, self.form.values)


class Tasks(Generic[T]):
    """Those of one kind, which run one at a time. They are kept in memory, so a restart forgets them."""

    def __init__(self) -> None:
        self._tasks: dict[str, Task[T]] = {}
        self._listing, self._turn = threading.Lock(), threading.Lock()

    def get(self, identity: str) -> Task[T] | None:
        return self._tasks.get(identity)

    def start(self, title: str, person: str, form: Form, work: Callable[[Progress], T]) -> Task[T]:
        """A form that is sent twice gets the task that it started the first time."""
        with self._listing:
            if earlier := next((each for each in self._tasks.values() if each.is_repeated_by(person, form)), None):
                return earlier
            for ended in [each for each in self._tasks.values() if each.ended_at][:-_MOST_KEPT]:
                del self._tasks[ended.id]
            task: Task[T] = Task(title, person, form)
            self._tasks[task.id] = task
        # Not a pool's thread, which would keep the app from stopping.
        threading.Thread(target=self._run, args=(task, work), daemon=True).start()
        return task

    def _run(self, task: Task[T], work: Callable[[Progress], T]) -> None:
        with self._turn:
            try:
                task.outcome.set_result(work(lambda step: setattr(task, "step", step)))
            except BaseException as error:
                # Nobody may be looking at its page.
                _log.warning("%s failed: %s", task.title, error, exc_info=not isinstance(error, MonitorError))
                task.outcome.set_exception(error)
            task.ended_at = utc_now()
