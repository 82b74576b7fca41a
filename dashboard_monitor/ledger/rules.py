"""Alert rules in the ledger: appended versions, of which each rule's latest is in force."""

from collections.abc import Iterable

from dashboard_monitor.ledger.interface import Ledger
from dashboard_monitor.ledger.records.base import utc_now
from dashboard_monitor.ledger.records.monitoring import RuleVersion
from dashboard_monitor.project.rules import Rule

SEED_AUTHOR = "alert_rules.yaml"


def seed_rules(ledger: Ledger, rules: Iterable[Rule]) -> None:
    """Insert the rules whose names the ledger has never held, so that no edit or deletion is undone."""
    known = {version.name for version in ledger.select(RuleVersion)}
    ledger.append(
        [
            RuleVersion(
                name=rule.name, version=1, definition=rule.model_dump_json(), author=SEED_AUTHOR, changed_at=utc_now()
            )
            for rule in rules
            if rule.name not in known
        ]
    )


def current_rules(ledger: Ledger) -> list[Rule]:
    latest = {version.name: version for version in sorted(ledger.select(RuleVersion), key=lambda v: v.version)}
    return [Rule.model_validate_json(version.definition) for version in latest.values() if version.definition]
