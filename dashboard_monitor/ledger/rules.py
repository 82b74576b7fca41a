"""Alert rules in the ledger."""

from collections.abc import Collection, Iterable
from datetime import datetime

from dashboard_monitor.errors import InputError
from dashboard_monitor.ledger.ledger import Ledger
from dashboard_monitor.ledger.versions import audit_trail, latest_versions, save_version, save_versions
from dashboard_monitor.model.decisions import RuleVersion
from dashboard_monitor.model.records import utc_now
from dashboard_monitor.project.rules import FlagType, Rule, check_overrides, idle_overrides
from dashboard_monitor.project.yaml_files import suggest

SEED_AUTHOR = "alert_rules.yaml"


def seed_rules(ledger: Ledger, rules: Iterable[Rule]) -> None:
    """Insert the rules whose names the ledger has never held, so that no edit or deletion is undone."""
    known = latest_versions(ledger, RuleVersion)
    ledger.append(
        [
            RuleVersion(name=rule.name, version=1, definition=rule, author=SEED_AUTHOR, changed_at=utc_now())
            for rule in rules
            if rule.name not in known
        ]
    )


def current_rules(ledger: Ledger) -> list[Rule]:
    versions = latest_versions(ledger, RuleVersion).values()
    return [version.definition for version in versions if version.definition]


def save_rule(ledger: Ledger, rule: Rule, *, author: str, based_on: int) -> RuleVersion:
    """Raises ConflictError unless `based_on` is the rule's latest version, or 0 for a new one."""
    check_rule(ledger, rule)
    return save_version(ledger, RuleVersion, rule.name, rule, author=author, based_on=based_on)


def check_rule(ledger: Ledger, rule: Rule) -> None:
    """Raises InputError unless it fits in with the other rules in force."""
    require_known(ledger, rule.overrides, f"{rule.name} overrides")
    before = current_rules(ledger)
    try:
        # An earlier release saved overrides that do nothing, and those must not stand in the way of other edits.
        check_overrides([rule, *(other for other in before if other.name != rule.name)], idle_overrides(before))
    except ValueError as error:
        raise InputError(str(error)) from error


def require_known(ledger: Ledger, names: Iterable[str], naming: str) -> None:
    """A deleted rule counts, as it can be brought back. `naming` starts the refusal's sentence."""
    for name in names:
        if name not in (ever_known := list(latest_versions(ledger, RuleVersion))):
            raise InputError(f"{naming} {name!r}, which is no rule; {suggest(name, ever_known)}")


def delete_rule(ledger: Ledger, name: str, *, author: str, based_on: int) -> RuleVersion:
    return save_version(ledger, RuleVersion, name, None, author=author, based_on=based_on)


def rules_to_switch(ledger: Ledger, kind: FlagType, *, on: bool) -> list[str]:
    """To switch a type off, all of its rules that are on. To switch it on, those that went off last."""
    rules = [rule for rule in current_rules(ledger) if rule.type is kind]
    if on == any(rule.enabled for rule in rules):
        return []
    if on:
        went_off = _last_switched_off(ledger)
        last = max((went_off.get(rule.name, datetime.min) for rule in rules), default=None)
        rules = [rule for rule in rules if went_off.get(rule.name, datetime.min) == last]
    return [rule.name for rule in rules if rule.enabled != on]


def switch_rules(ledger: Ledger, names: Collection[str], *, on: bool, author: str) -> None:
    """All at one time, by which they are later known to have gone off together."""
    edits = {
        each.name: (each.definition.model_copy(update={"enabled": on}), each.version)
        for each in latest_versions(ledger, RuleVersion).values()
        if each.name in names and each.definition
    }
    if edits:
        save_versions(ledger, RuleVersion, edits, author=author)


def _last_switched_off(ledger: Ledger) -> dict[str, datetime]:
    was_on: dict[str, bool] = {}
    times = {}
    for version in audit_trail(ledger, RuleVersion):
        is_on = version.definition is not None and version.definition.enabled
        if was_on.get(version.name) and not is_on:
            times[version.name] = version.changed_at
        was_on[version.name] = is_on
    return times


def rules_unlike_the_file(ledger: Ledger, seeds: Iterable[Rule]) -> list[str]:
    """The names whose rule in force is not the file's: edited, deleted, or no longer in the file."""
    in_force, known = {rule.name: rule for rule in current_rules(ledger)}, latest_versions(ledger, RuleVersion)
    in_file = {rule.name: rule for rule in seeds}
    return [name for name in known if in_force.get(name) != in_file.get(name)]
