"""The core's errors as Dagster's failures, and back. Each carries its kind as data."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from enum import StrEnum

import dagster as dg
from dagster_shared.error import SerializableErrorInfo

from dashboard_monitor.errors import EngineError, HeldError, InputError, MonitorError, OutOfTurnError

_KIND = "kind of failure"


class Kind(StrEnum):
    REFUSED = "refused"
    DATA = "data"
    """The ledger has the details, and people are told from there."""
    INPUT = "input"
    ENGINE = "engine"


_KINDS = {OutOfTurnError: Kind.REFUSED, HeldError: Kind.DATA, InputError: Kind.INPUT, MonitorError: Kind.ENGINE}


def failure(kind: Kind, message: str) -> dg.Failure:
    return dg.Failure(message, {_KIND: kind.value}, allow_retries=kind is Kind.ENGINE)


@contextmanager
def as_failures() -> Iterator[None]:
    try:
        yield
    except MonitorError as error:
        raise failure(next(kind for each, kind in _KINDS.items() if isinstance(error, each)), str(error)) from None


def machinery_failure(step_failures: Iterable[dg.DagsterEvent]) -> MonitorError | None:
    """The first that is neither about the data nor a refusal."""
    for event in step_failures:
        ours, error = event.step_failure_data.user_failure_data, event.step_failure_data.error
        if ours and _KIND in ours.metadata:
            kind, message = Kind(str(ours.metadata[_KIND].value)), ours.description
        else:
            kind, message = Kind.ENGINE, root_cause(error) if error else "it gave no reason"
        if kind is Kind.INPUT:
            return InputError(message)
        if kind is Kind.ENGINE:
            return EngineError(f"{event.step_key}: {message}")
    return None


def root_cause(error: SerializableErrorInfo) -> str:
    """Dagster wraps an error in one of its own."""
    return (error.cause or error).message.strip()
