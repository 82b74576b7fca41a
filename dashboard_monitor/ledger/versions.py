"""Definitions kept as appended versions. A name's latest is in force, and the rest are its audit trail."""

import threading
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import TypeVar

from pydantic import BaseModel

from dashboard_monitor.errors import InputError
from dashboard_monitor.ledger.ledger import Ledger
from dashboard_monitor.model.decisions import Version
from dashboard_monitor.model.records import utc_now

V = TypeVar("V", bound=Version)

_one_save_at_a_time = threading.RLock()


class ConflictError(InputError):
    """Someone else saved first. Nothing was changed."""


def audit_trail(ledger: Ledger, table: type[V], name: str | None = None) -> list[V]:
    """Oldest first."""
    standing = _standing(ledger.select(table) if name is None else ledger.select(table, name=name))
    firsts = {(row.name, row.version): row for row in sorted(standing, key=lambda row: row.changed_at, reverse=True)}
    return sorted(firsts.values(), key=lambda row: (row.changed_at, row.version))


def latest_versions(ledger: Ledger, table: type[V]) -> dict[str, V]:
    """Deletions included."""
    return {row.name: row for row in sorted(audit_trail(ledger, table), key=lambda row: (row.name, row.version))}


def save_version(
    ledger: Ledger, table: type[V], name: str, definition: BaseModel | None, *, author: str, based_on: int
) -> V:
    """`based_on` is the version that the author saw, or 0 for a new name."""
    return save_versions(ledger, table, {name: (definition, based_on)}, author=author)[0]


def save_versions(
    ledger: Ledger, table: type[V], edits: Mapping[str, tuple[BaseModel | None, int]], *, author: str
) -> list[V]:
    """All or none, with one time. `edits` gives each name its definition and the version that it is based on.

    The ledger has no compare-and-swap. So a writer appends and then looks: if it finds a rival for the same
    version it withdraws. Of two racing writers, at least the later one sees the other. Both may
    withdraw, so the writers of one process, such as the app's users, take turns instead.
    """
    if not author.strip():
        raise InputError("a change needs its author's name")
    with _one_save_at_a_time:
        ledger.forget()
        latest, now, mine = latest_versions(ledger, table), utc_now(), {}
        for name, (definition, based_on) in edits.items():
            require_latest(latest, name, based_on)
            mine[name] = table(name=name, version=based_on + 1, definition=definition, author=author, changed_at=now)
        ledger.append(list(mine.values()))
        ledger.forget()
        for other in _standing(ledger.select(table, name=list(edits))):
            if other.version == mine[other.name].version and other != mine[other.name]:
                ledger.append([replace(row, withdrawn=True) for row in mine.values()])
                raise _conflict(other.name, other)
    return list(mine.values())


def require_latest(latest: Mapping[str, Version], name: str, based_on: int) -> None:
    if (latest[name].version if name in latest else 0) != based_on:
        raise _conflict(name, latest.get(name))


def _standing(rows: Iterable[V]) -> list[V]:
    listed = list(rows)
    withdrawn = {replace(row, withdrawn=False) for row in listed if row.withdrawn}
    return [row for row in listed if not row.withdrawn and row not in withdrawn]


def _conflict(name: str, other: Version | None) -> ConflictError:
    if other is None:
        return ConflictError(f"{name} has never been saved, so there is no version of it to change")
    when = f"{other.changed_at:%Y-%m-%d %H:%M} UTC"
    return ConflictError(f"{other.author} saved version {other.version} of {name} at {when}: reload it and try again")
