"""Sending what the outbox holds: each channel on a thread of its own, under a lease."""

import secrets
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from enum import Enum, StrEnum, auto

from dashboard_monitor.alerts.backlog import Backlog
from dashboard_monitor.alerts.channels import Channel
from dashboard_monitor.alerts.channels.stand_ins import RemovedChannel
from dashboard_monitor.alerts.digest import Digest
from dashboard_monitor.alerts.notices import HEARTBEAT, LOG, Alert, Kind, Notice, State, one_line
from dashboard_monitor.alerts.outbox import queue
from dashboard_monitor.alerts.outbox.store import Outbox
from dashboard_monitor.alerts.secrets import scrub
from dashboard_monitor.alerts.transport import RejectedError, SendError, UnreachableError, exchange
from dashboard_monitor.errors import MonitorError
from dashboard_monitor.model.records import utc_now
from dashboard_monitor.project.rules import Severity

_FIRST_RETRY, _SLOWEST_RETRY = timedelta(seconds=30), timedelta(minutes=30)
_FAILURES_IN_A_ROW = 3
_POLL_SECONDS = 0.1


class Effort(Enum):
    DUE = auto()
    """What is new or has waited out its back-off."""
    PENDING = auto()
    EVERYTHING = auto()
    """What was refused too."""


class SendOutcome(StrEnum):
    SENT = "sent"
    FAILED = "failed"
    REFUSED = "refused"
    WAITING = "waiting"
    """The service asked for a wait that is not over."""
    BUSY = "busy"
    """Another sender has the channel."""


@dataclass(frozen=True)
class Attempt:
    channel: str
    result: SendOutcome
    notices: int
    night: date | None = None
    reason: str | None = None

    @property
    def is_failure(self) -> bool:
        return self.result is not SendOutcome.SENT

    def __str__(self) -> str:
        count = f"{self.notices:,} {'notice' if self.notices == 1 else 'notices'}"
        return f"{self.channel}: {count} {f'not sent: {self.reason}' if self.reason else 'sent'}"


@dataclass(frozen=True)
class Sender:
    outbox: Outbox
    project: str
    adapters: Mapping[str, Channel]
    effort: Effort = Effort.DUE
    patience: timedelta = timedelta()
    """How long to wait for another sender, or for a Retry-After to pass."""
    budget: timedelta = timedelta(days=1)
    """No message is begun after this long."""
    grace: timedelta = timedelta(seconds=30)
    """How far a lease outlasts its send, to leave time for the record."""
    clock: Callable[[], datetime] = utc_now

    def send(self) -> list[Attempt]:
        channels = sorted({each.channel for each in queue.unsent(self.outbox) if self._is_wanted(each)})
        with ThreadPoolExecutor(len(channels) or 1) as threads:
            return [attempt for attempts in threads.map(self._serve, channels) for attempt in attempts]

    def _is_wanted(self, notice: Notice) -> bool:
        if notice.state is State.REFUSED:
            return self.effort is Effort.EVERYTHING
        return self.effort is not Effort.DUE or notice.retry_at is None or notice.retry_at <= self.clock()

    def _serve(self, channel: str) -> list[Attempt]:
        adapter, holder = self.adapters.get(channel, RemovedChannel()), secrets.token_hex(8)
        term = timedelta(seconds=adapter.timeout_seconds + adapter.seconds_between) + self.grace
        if obstacle := self._take(channel, holder, term):
            count = len(queue.unsent(self.outbox, channel))
            if obstacle.is_another_sender:
                return [Attempt(channel, SendOutcome.BUSY, count, reason="another sender has the channel")]
            reason = f"the service asked for a wait until {obstacle.until:%Y-%m-%d %H:%M:%S} UTC"
            return [Attempt(channel, SendOutcome.WAITING, count, reason=reason)]
        attempts, pause = self._drain(channel, adapter, lambda: queue.extend(self.outbox, holder, self.clock() + term))
        queue.extend(self.outbox, holder, self.clock() + pause, release=True)
        return attempts

    def _take(self, channel: str, holder: str, term: timedelta) -> queue.Obstacle | None:
        limit = self.clock() + self.patience
        while obstacle := queue.lease(self.outbox, channel, holder, now := self.clock(), now + term):
            if now >= limit or (obstacle.until > limit and not obstacle.is_another_sender):
                break
            time.sleep(_POLL_SECONDS)
        return obstacle

    def _drain(self, channel: str, adapter: Channel, renew: Callable[[], bool]) -> tuple[list[Attempt], timedelta]:
        """Each message is tried once. Also returns the wait that the service asked for."""
        attempts: list[Attempt] = []
        end, failures = self.clock() + self.budget, 0
        unsent = queue.unsent(self.outbox, channel)
        backlog = Backlog([each for each in unsent if each.state is State.PENDING or self._is_wanted(each)])
        for message in backlog.messages(self._is_wanted, as_digests=adapter.takes_digests):
            if failures == _FAILURES_IN_A_ROW or self.clock() > end or not renew():
                break
            time.sleep(adapter.seconds_between if attempts else 0)
            digest = Digest(self.project, message)
            error = _try(adapter, digest)
            self._record(message, error)
            attempts.append(_attempt(digest, error))
            if error is None or isinstance(error, RejectedError):
                failures = 0
                backlog.settle(message)
            elif isinstance(error, UnreachableError):
                return attempts, error.wait or timedelta()
            else:
                failures += 1
        return attempts, timedelta()

    def _record(self, message: Sequence[Notice], error: MonitorError | None) -> None:
        if error is None:
            queue.record_sent(self.outbox, message, self.clock())
        elif isinstance(error, RejectedError):
            queue.record_failure(self.outbox, message, str(error), None)
        else:
            tries = min(max(each.attempts for each in message), 10)
            asked = error.wait if isinstance(error, UnreachableError) else None
            retry_at = self.clock() + (asked or min(_FIRST_RETRY * 2**tries, _SLOWEST_RETRY))
            queue.record_failure(self.outbox, message, str(error), retry_at)


def send_tests(project: str, adapters: Mapping[str, Channel]) -> list[Attempt]:
    """Past the outbox, so that nothing is retried. The heartbeat is left alone: a ping says that a night was good."""
    now = utc_now()
    title = "This channel works. Nothing is wrong."
    alert = Alert(id=f"test-{now:%Y%m%d%H%M%S}", night=now.date(), severity=Severity.INFO, title=title)

    def test(channel: str) -> Attempt:
        digest = Digest(project, [Notice(channel=channel, kind=Kind.TEST, alert=alert, created_at=now)])
        return _attempt(digest, _try(adapters[channel], digest))

    with ThreadPoolExecutor(len(adapters)) as threads:
        return list(threads.map(test, (name for name in adapters if name not in (LOG, HEARTBEAT))))


def _try(adapter: Channel, digest: Digest) -> MonitorError | None:
    """A project's own channel is not trusted to keep to its timeout, or to keep its secrets out of errors."""

    def send() -> None:
        try:
            adapter.send(digest)
        except (MonitorError, OSError):
            raise
        except Exception as error:  # one message that cannot be built must not stop those behind it
            raise SendError(f"it could not be built: {type(error).__name__}") from None

    try:
        exchange(adapter, send)
    except MonitorError as error:
        error.args = (one_line(scrub(str(error), adapter.secret_names)),)
        return error
    return None


def _attempt(digest: Digest, error: MonitorError | None) -> Attempt:
    result = (
        SendOutcome.SENT
        if error is None
        else SendOutcome.REFUSED
        if isinstance(error, RejectedError)
        else SendOutcome.FAILED
    )
    return Attempt(digest.notices[0].channel, result, len(digest.notices), digest.night, str(error) if error else None)
