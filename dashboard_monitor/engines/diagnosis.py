"""What `doctor` finds."""

from collections.abc import Callable
from dataclasses import dataclass

from dashboard_monitor.errors import MonitorError
from dashboard_monitor.ledger.records.base import Outcome


@dataclass(frozen=True)
class Finding:
    check: str
    outcome: Outcome
    message: str
    fix: str | None = None


def attempt(check: str, probe: Callable[[], str], fix: str) -> Finding:
    """`probe` says what it found, or raises."""
    try:
        return Finding(check, Outcome.PASSED, probe())
    except MonitorError as error:
        return Finding(check, Outcome.FAILED, str(error), fix)


def not_evaluated(checks: list[str], because: Finding) -> list[Finding]:
    return [Finding(check, Outcome.NOT_EVALUATED, f"it needs {because.check} to pass") for check in checks]
