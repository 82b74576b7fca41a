"""How two versions of a rule or a suppression differ, in words."""

from collections.abc import Iterable, Mapping
from typing import Any

from pydantic import BaseModel

from dashboard_monitor.ledger.ledger import Ledger
from dashboard_monitor.ledger.rules import rules_unlike_the_file
from dashboard_monitor.ledger.versions import latest_versions
from dashboard_monitor.model.decisions import RuleVersion
from dashboard_monitor.project.rules import Rule
from dashboard_monitor.project.yaml_files import Model


def flattened(nested: Mapping[str, Any], under: str = "") -> dict[str, Any]:
    """Each value by its path, as in `band.width`."""
    flat: dict[str, Any] = {}
    for key, value in nested.items():
        flat |= flattened(value, f"{under}{key}.") if isinstance(value, dict) else {under + key: value}
    return flat


def changes(before: BaseModel | None, after: BaseModel) -> list[str]:
    """With none before, everything that the new one sets."""
    old, new = (flattened(side.model_dump(mode="json") if side else {}) for side in (before, after))
    if before is None:
        return [
            f"{key}: {_shown(value)}"
            for key, value in new.items()
            if key != "name" and _shown(value) not in ("no", "none")
        ]
    pairs = {key: (_shown(old.get(key)), _shown(new.get(key))) for key in new | old}
    return [f"{key}: {was} → {now}" for key, (was, now) in pairs.items() if was != now]


def without_edit(current: Model, before: Model, after: Model) -> Model | None:
    """`current` with one earlier edit taken back, and all later ones kept. None if a later one rests on it."""
    try:
        return type(current).model_validate(_taken_back(*(each.model_dump() for each in (current, before, after))))
    except ValueError:
        return None


def _taken_back(current: Any, before: Any, after: Any) -> Any:
    if before == after or current == before:
        return current
    if current == after:
        return before
    if not all(isinstance(each, dict) for each in (current, before, after)):
        raise ValueError("it has been changed again")
    return {key: _taken_back(current[key], before[key], after[key]) for key in current}


def differences_from_file(ledger: Ledger, seeds: Iterable[Rule]) -> dict[str, str]:
    """For each rule that is not in force as the file has it, the rest of a sentence that says how."""
    in_file, known = {rule.name: rule for rule in seeds}, latest_versions(ledger, RuleVersion)
    differences = {}
    for name in rules_unlike_the_file(ledger, in_file.values()):
        definition = known[name].definition
        if definition is None:
            differences[name] = f"is in the file, but {known[name].author} deleted it."
        elif name not in in_file:
            differences[name] = "is in force, but is not in the file."
        else:
            listed = "; ".join(changes(in_file[name], definition))
            differences[name] = f"differs (file → in force): {listed}."
    return differences


def _shown(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list):
        return ", ".join(value) or "none"
    return "none" if value is None else str(value).removesuffix(".0") if isinstance(value, float) else str(value)
