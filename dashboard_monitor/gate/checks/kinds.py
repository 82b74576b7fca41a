"""Finding the kinds of check: those in this package's files, and those that a project's extensions list."""

import inspect
import pkgutil
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any, get_type_hints

from dashboard_monitor.errors import InputError
from dashboard_monitor.gate.checks.base import Check
from dashboard_monitor.project.folder import SETTINGS_FILE, Project
from dashboard_monitor.project.tables import CheckOptions

Kinds = dict[str, type[Check]]


def declarable_kinds(project: Project | None = None) -> Kinds:
    """By the key that `monitor.yaml` gives them. Without a project, only the built-in ones."""
    kinds = _with_extensions(project) if project else _built_in()
    return {key: kind for key, kind in kinds.items() if kind.is_declarable}


def settings_type(kind: type[Check]) -> Any:
    return get_type_hints(kind, include_extras=True)["settings"]


@cache
def _built_in() -> Kinds:
    modules = [import_module(f"{__package__}.{each.name}") for each in pkgutil.iter_modules([Path(__file__).parent])]
    classes = [each for module in modules for _, each in inspect.getmembers(module, inspect.isclass)]
    return {each.key: each for each in classes if issubclass(each, Check) and hasattr(each, "key")}


def _with_extensions(project: Project) -> Kinds:
    kinds = dict(_built_in())
    for kind in project.extensions.registered("CHECKS"):
        if fault := _fault(kind, kinds):
            raise InputError(f"{project.root / SETTINGS_FILE}: extensions: CHECKS: {fault}")
        kinds[kind.key] = kind
    return kinds


def _fault(kind: object, known: Kinds) -> str | None:
    if not (isinstance(kind, type) and issubclass(kind, Check)):
        return f"{kind!r} is not a check class; list subclasses of dashboard_monitor.gate.checks.Check"
    name, key = kind.__name__, getattr(kind, "key", None)
    if not (isinstance(key, str) and key):
        return f'{name} needs a key for {SETTINGS_FILE} to call it by, such as key = "max_length"'
    if key in CheckOptions.model_fields:
        return f"the key {key!r} of {name} is an option of every check; choose another"
    if key in known:
        holder = "a built-in check" if key in _built_in() else known[key].__name__
        return f"the key {key!r} of {name} is taken by {holder}; choose another"
    if inspect.isabstract(kind):
        return f"{name} must define {', '.join(sorted(kind.__abstractmethods__))}"
    return None
