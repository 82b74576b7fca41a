"""Definitions kept as appended versions. A name's latest is in force, and the rest are its audit trail."""

from collections.abc import Iterable
from dataclasses import replace
from typing import TypeVar

from dashboard_monitor.errors import InputError
from dashboard_monitor.ledger.interface import Ledger
from dashboard_monitor.ledger.records.base import utc_now
from dashboard_monitor.ledger.records.monitoring import Version

V = TypeVar("V", bound=Version)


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


def save_version(ledger: Ledger, table: type[V], name: str, definition: str | None, *, author: str, based_on: int) -> V:
    """`based_on` is the version that the author saw, or 0 for a new name.

    The ledger has no compare-and-swap. So a writer appends and then looks: if it finds a rival for the same
    version it withdraws. Of two racing writers, at least the later one sees the other.
    """
    if not author.strip():
        raise InputError("a change needs its author's name")
    latest = max(audit_trail(ledger, table, name), key=lambda row: row.version, default=None)
    if (latest.version if latest else 0) != based_on:
        raise _conflict(name, latest)
    mine = table(name=name, version=based_on + 1, definition=definition, author=author, changed_at=utc_now())
    ledger.append([mine])
    for other in _standing(ledger.select(table, name=name)):
        if other.version == mine.version and other != mine:
            ledger.append([replace(mine, withdrawn=True)])
            raise _conflict(name, other)
    return mine


def _standing(rows: Iterable[V]) -> list[V]:
    listed = list(rows)
    withdrawn = {replace(row, withdrawn=False) for row in listed if row.withdrawn}
    return [row for row in listed if not row.withdrawn and row not in withdrawn]


def _conflict(name: str, other: Version | None) -> ConflictError:
    if other is None:
        return ConflictError(f"{name} has never been saved, so there is no version of it to change")
    when = f"{other.changed_at:%Y-%m-%d %H:%M} UTC"
    return ConflictError(f"{other.author} saved version {other.version} of {name} at {when}: reload it and try again")
