"""Deploy-time placeholders, which a repository's copy of a dashboard holds where names differ by environment."""

import re
from collections.abc import Mapping
from typing import Any

from dashboard_monitor.errors import UnsupportedError

_NAME = r"[A-Za-z_][\w.-]*"
_PLACEHOLDER = re.compile(rf"\$\{{({_NAME})\}}|\{{\{{ ?({_NAME}) ?\}}\}}|\{{({_NAME})\}}|\$([A-Za-z_]\w*)")


def fill(content: Any, variables: Mapping[str, str]) -> Any:
    """Replace `${name}`, `${var.name}`, `{name}`, `{{name}}` and `$name` in every string, as deploying would."""

    def value(found: re.Match[str]) -> str:
        name = found[found.lastindex or 0]
        return variables.get(name, variables.get(name.removeprefix("var."), found[0]))

    if isinstance(content, str):
        return _PLACEHOLDER.sub(value, content)
    if isinstance(content, list):
        return [fill(item, variables) for item in content]
    if isinstance(content, dict):
        return {key: fill(item, variables) for key, item in content.items()}
    return content


def first_placeholder(text: str) -> str | None:
    found = _PLACEHOLDER.search(text)
    return found[0] if found else None


def unfilled_placeholder(placeholder: str) -> UnsupportedError:
    name = placeholder.strip("${} ").removeprefix("var.")
    return UnsupportedError(
        f"the placeholder {placeholder} has no value: set {name} under `variables`, or pass --var {name}=VALUE"
    )
