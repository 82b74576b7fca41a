"""What each `${…}` in an asset bundle stands for, as far as its files say."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

_REFERENCE = re.compile(r"\$\{(?:var\.)?([\w.-]+)\}")
_SCHEMA_NAME = re.compile(r"resources\.schemas\.[^.]+\.name")
_SECTIONS = ("bundle", "workspace", "resources", "presets", "experimental")
_DEFINING_KEYS = {"default", "description", "type", "lookup"}
_DEVELOPMENT_PREFIX = "[dev ${workspace.current_user.short_name}] "


def bundle_values(layers: Sequence[Mapping[str, Any]], target: str | None, given: Mapping[str, str]) -> dict[str, str]:
    """By dotted name, with no `var.`. What only a deploy knows stays unfilled unless it is `given`."""
    variables: dict[str, Any] = {}
    values: dict[str, str] = {}
    for layer in layers:
        variables |= {name: _value_of(each) for name, each in (layer.get("variables") or {}).items()}
        values |= _flattened({section: layer.get(section) for section in _SECTIONS})
        values |= _flattened({"bundle": {"mode": layer.get("mode"), "target": target, "environment": target}})
    values |= _flattened(variables)
    own = {name.removeprefix("var."): value for name, value in given.items()}
    prefix = _schema_prefix(values | own)
    values |= {name: prefix + value for name, value in values.items() if _SCHEMA_NAME.fullmatch(name)}
    values |= own
    return {name: _expanded(value, values, (name,)) for name, value in values.items()}


def _value_of(variable: Any) -> Any:
    """A target may give a bare value in place of a definition. A lookup has no default, so it gives None."""
    is_definition = isinstance(variable, dict) and variable.keys() <= _DEFINING_KEYS
    return variable.get("default") if is_definition else variable


def _flattened(tree: Mapping[str, Any], under: str = "") -> Iterator[tuple[str, str]]:
    for key, value in tree.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{under}{key}.")
        elif isinstance(value, str | int | float):
            yield f"{under}{key}", str(value).lower() if isinstance(value, bool) else str(value)


def _schema_prefix(values: Mapping[str, str]) -> str:
    """A deploy puts the target's name prefix before each schema that it makes, in a form that a name can hold."""
    if values.get("experimental.skip_name_prefix_for_schema") == "true":
        return ""
    usual = _DEVELOPMENT_PREFIX if values.get("bundle.mode") == "development" else ""
    prefix = _expanded(values.get("presets.name_prefix") or usual, values).replace("[", "").strip(" ")
    if _REFERENCE.search(prefix):
        return prefix
    return re.sub(r"[\W_]+", "_", prefix.lower()).strip("_") + ("_" if prefix.endswith("]") else "")


def _expanded(text: str, values: Mapping[str, str], inside: tuple[str, ...] = ()) -> str:
    def value(found: re.Match[str]) -> str:
        name = found[1]
        return _expanded(values[name], values, (*inside, name)) if name in values and name not in inside else found[0]

    return _REFERENCE.sub(value, text)
