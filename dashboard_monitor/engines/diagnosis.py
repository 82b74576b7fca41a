"""What `doctor` finds."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass

from dashboard_monitor.errors import EngineError, MonitorError
from dashboard_monitor.model.runs import Outcome


class FixableError(EngineError):
    """It knows its own fix, whichever check it stops."""

    def __init__(self, message: str, fix: str) -> None:
        super().__init__(message)
        self.fix = fix


@dataclass(frozen=True)
class Diagnosis:
    check: str
    outcome: Outcome
    message: str
    fix: str | None = None


@dataclass(frozen=True)
class Needs:
    """What a project does in its warehouse."""

    read: Collection[str]
    written: Mapping[str, bool]
    """Each table, and whether it is loaded from files."""
    schemas: Collection[str]
    """Those that it makes tables in."""
    called: Collection[str] = ()
    """The functions that its dashboards and tables call."""


def attempt(check: str, probe: Callable[[], str], fix: str | None) -> Diagnosis:
    """`probe` says what it found, or raises."""
    try:
        return Diagnosis(check, Outcome.PASSED, probe())
    except MonitorError as error:
        return Diagnosis(check, Outcome.FAILED, str(error), fix_for(error) or fix)


def fix_for(error: MonitorError) -> str | None:
    return error.fix if isinstance(error, FixableError) else None


def not_evaluated(checks: list[str], because: Diagnosis) -> list[Diagnosis]:
    return [Diagnosis(check, Outcome.NOT_EVALUATED, f"it needs {because.check} to pass") for check in checks]


@dataclass(frozen=True)
class Trial:
    """One call or write that `doctor --full` makes."""

    check: str
    probe: Callable[[], str]
    """Says what it found, or raises."""
    after: str | None = None
    """The check that must have passed."""
    fix: str | None = None


class NotTriedError(MonitorError):
    """A trial has nothing to try, or must not try it."""


def expect(what: str, found: object, wanted: object) -> None:
    """Only for rows that a trial made up, as the error shows them."""
    if found != wanted:
        raise EngineError(f"{what} came back as {found!r:.200}, not {wanted!r:.200}")
