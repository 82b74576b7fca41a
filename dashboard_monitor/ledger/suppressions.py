"""Suppressions in the ledger."""

from dashboard_monitor.ledger.ledger import Ledger
from dashboard_monitor.ledger.rules import require_known
from dashboard_monitor.ledger.versions import latest_versions, save_version
from dashboard_monitor.model.decisions import SuppressionVersion
from dashboard_monitor.project.rules import Suppression


def current_suppressions(ledger: Ledger) -> list[Suppression]:
    """Expired ones included: each still covers the nights up to its expiry."""
    versions = latest_versions(ledger, SuppressionVersion).values()
    return [version.definition for version in versions if version.definition]


def save_suppression(ledger: Ledger, suppression: Suppression, *, author: str, based_on: int) -> SuppressionVersion:
    """Raises ConflictError unless `based_on` is its latest version, or 0 for a new one."""
    require_known(ledger, suppression.unblocks, f"{suppression.name} unblocks")
    return save_version(ledger, SuppressionVersion, suppression.name, suppression, author=author, based_on=based_on)


def delete_suppression(ledger: Ledger, name: str, *, author: str, based_on: int) -> SuppressionVersion:
    return save_version(ledger, SuppressionVersion, name, None, author=author, based_on=based_on)
