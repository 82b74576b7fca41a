"""Reading secrets from the environment, and keeping them out of whatever is written down."""

import os
import re
from collections.abc import Iterable
from urllib.parse import quote, unquote

from dashboard_monitor.errors import MonitorError

_SHORTEST_PART = 6


class MissingSecretError(MonitorError):
    """The variable may well be set for another process, or by the next try."""


def secret(name: str) -> str:
    if value := os.environ.get(name, "").strip():
        return value
    raise MissingSecretError(f"the environment variable {name} is not set")


def scrub(text: str, names: Iterable[str]) -> str:
    """Servers echo parts of an address, so each part is as secret as the whole."""
    hidden = set()
    for value in filter(None, (os.environ.get(name, "").strip() for name in names)):
        parts = re.split(r"[/?&=:@#]", value.partition("://")[2])
        passwords = re.findall(r"://[^:/]*:(.+)@", value)
        for part in (value, *passwords, *(part for part in parts if len(part) >= _SHORTEST_PART)):
            hidden |= {part, unquote(part), quote(part, safe="", errors="replace")}
    for part in sorted(hidden, key=len, reverse=True):
        text = text.replace(part, "***")
    return text
