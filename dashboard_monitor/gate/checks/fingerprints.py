"""A short hash of a definition, which only an edit to that definition changes."""

import hashlib
import json
from collections.abc import Mapping, Set

from pydantic import BaseModel


def fingerprint(*parts: object) -> str:
    return hashlib.sha256(json.dumps(_canonical(parts), sort_keys=True).encode()).hexdigest()[:12]


def _canonical(value: object) -> object:
    """Settings that have their defaults are left out, so that a model can gain a field."""
    if isinstance(value, BaseModel):
        return _canonical(value.model_dump(by_alias=True, exclude_defaults=True))
    if isinstance(value, Mapping):
        return {str(key): _canonical(item) for key, item in value.items()}
    if isinstance(value, Set):
        return sorted(map(_canonical, value), key=str)
    if isinstance(value, list | tuple):
        return [_canonical(item) for item in value]
    return value if isinstance(value, str | int | float | None) else str(value)
