"""Reading a table's entries in `monitor.yaml` into checks, each with a name of its own."""

import re
from collections.abc import Collection, Iterable
from dataclasses import replace
from functools import cache
from typing import Any

from pydantic import TypeAdapter, ValidationError

from dashboard_monitor.errors import InputError
from dashboard_monitor.gate.checks.base import Check
from dashboard_monitor.gate.checks.kinds import Kinds, declarable_kinds, settings_type
from dashboard_monitor.gate.checks.not_empty import NotEmpty
from dashboard_monitor.lineage.tables import MedallionTable
from dashboard_monitor.model.results import BUILD, LATE_ROWS
from dashboard_monitor.project.folder import SETTINGS_FILE, Project
from dashboard_monitor.project.tables import CheckEntry, CheckOptions
from dashboard_monitor.project.yaml_files import Strict, describe_errors, suggest

TILE_GATE = "tile_gate"
"""The name of the tile gate's results, which no check may take."""


def read_checks(project: Project, tables: Iterable[MedallionTable]) -> dict[str, list[Check]]:
    """Each table's checks. One InputError names every entry that is wrong."""
    kinds, faults = declarable_kinds(project), []
    found: dict[str, list[Check]] = {}
    for table in tables:
        checks: list[Check] = [] if table.spec.allow_empty else [NotEmpty(None, CheckOptions(), table, NotEmpty.key)]
        for position, entry in enumerate(table.spec.checks):
            place = f"tables.{table.name}.checks.{position}"
            try:
                check = _read(entry, kinds, table, place)
                check.other_tables(project.settings.variables)  # so that a fault in it is named with its entry
                checks.append(_named(check, taken=[TILE_GATE, BUILD, LATE_ROWS, *(each.name for each in checks)]))
            except ValidationError as error:
                faults.append(describe_errors(error))
            except ValueError as error:
                faults.append(f"{place}: {error}")
            except Exception as error:  # from a project's own kind
                faults.append(f"{place}: {type(error).__name__}: {error}")
        table_key = next((check.declared_key for check in checks if check.declared_key), ())
        found[table.name] = [replace(check, table_key=table_key) for check in checks]
    if faults:
        raise InputError(f"{project.root / SETTINGS_FILE}: {'; '.join(faults)}")
    return found


def checks_of(project: Project, table: MedallionTable) -> list[Check]:
    return read_checks(project, [table])[table.name]


def checks_on_load(project: Project, table: MedallionTable, window: str | None = None) -> list[Check]:
    """All but the daily ones. `window` picks out the newly loaded rows of an incremental table."""
    return [replace(check, window=window) for check in checks_of(project, table) if not check.is_daily]


def _read(entry: CheckEntry, kinds: Kinds, table: MedallionTable, place: str) -> Check:
    for key in entry.settings_by_kind:
        if key not in kinds:
            raise ValueError(f"unknown key {key!r}; {suggest(key, [*kinds, *CheckOptions.model_fields])}")
    # A key with nothing after it is an absent key, as everywhere in the file.
    given = {key: settings for key, settings in entry.settings_by_kind.items() if settings is not None}
    if len(given) != 1:
        raise ValueError(f"a check is exactly one of {', '.join(kinds)}")
    ((key, written),) = given.items()
    (settings,) = _validator(kinds[key]).validate_python({f"{place}.{key}": written}).values()
    check = kinds[key](settings, entry.options, table)
    check.validate_options()
    if not isinstance(check.description, str):
        raise ValueError(f"the rule of {type(check).__name__} must be text, or a property that gives text")
    return check


@cache
def _validator(kind: type[Check]) -> TypeAdapter[dict[str, Any]]:
    """It takes the settings under their place in the file, so that each error starts with that place."""
    by_place: Any = dict[str, settings_type(kind)]  # type: ignore[misc]
    return TypeAdapter(by_place, config=Strict.model_config)


def _named(check: Check, taken: Collection[str]) -> Check:
    wanted = (check.options.name or check.default_name).lower()
    name = stem = re.sub(r"\W+", "_", wanted, flags=re.ASCII).strip("_") or "check"
    number = 1
    while name in taken:
        number += 1
        name = f"{stem}_{number}"
    return replace(check, name=name)
