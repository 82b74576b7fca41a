"""Putting copies in place, all or none. The ledger is told first, so that a killed run can be finished or undone."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from datetime import datetime

from dashboard_monitor.engines.interface import Copy
from dashboard_monitor.errors import MonitorError, QueryError
from dashboard_monitor.gate.gate import Gate
from dashboard_monitor.ledger.holds import recent_publications
from dashboard_monitor.model.gate import Progress, Publication


def swap(gate: Gate, begun: Sequence[Publication], windows: Mapping[str, str | None]) -> list[Publication]:
    """Only the tables whose rows change are written."""
    if copies := [Copy(each.copy, each.table, windows.get(each.table)) for each in begun if _writes(each)]:
        gate.ledger.append(begun)
        try:
            gate.warehouse.copy_tables(copies)
        except MonitorError:
            # A write can land although its answer is lost.
            if (ended := _conclude(gate, begun))[0].progress is Progress.DONE:
                return ended
            raise
        written = [each for each in begun if _writes(each)]
        is_intact = gate.versions.copied({p.table: p.version for p in written}, {p.table: p.copy for p in written})
        # Without a transaction, another run may have taken this swap for a dead one, and undone a part of it.
        if copies[1:] and not is_intact:
            _conclude(gate, begun)
            raise QueryError("another run wrote these tables at the same time")
    done = [replace(each, progress=Progress.DONE) for each in begun]
    gate.ledger.append(done)
    return done


def settle(gate: Gate, names: Collection[str]) -> list[Publication]:
    """Conclude any swap of these tables that was cut short, and return the recent publications.

    A swap of other tables may be under way in another step, and is left alone.
    """
    if _unfinished(gate, names):
        gate.ledger.forget()  # it may have ended since the ledger was read
        for begun in _unfinished(gate, names):
            _conclude(gate, begun)
    return recent_publications(gate.ledger, gate.night)


def _unfinished(gate: Gate, names: Collection[str]) -> list[list[Publication]]:
    publications = recent_publications(gate.ledger, gate.night)
    ended = {each.published_at for each in publications if each.progress is not Progress.BEGUN}
    unfinished: dict[datetime, list[Publication]] = defaultdict(list)
    for each in publications:
        if each.published_at not in ended:
            unfinished[each.published_at].append(each)
    return [begun for begun in unfinished.values() if any(each.table in names for each in begun)]


def _writes(publication: Publication) -> bool:
    return publication.changed_at == publication.published_at


def _conclude(gate: Gate, begun: Sequence[Publication]) -> list[Publication]:
    due = [each for each in begun if _writes(each)]
    written = [each for each in due if gate.versions.has(each.table, each.version, each.copy)]
    for each in [] if written == due else written:
        if each.previous_copy and each.previous_version:
            gate.warehouse.copy_tables([Copy(each.previous_copy, each.table)])
            gate.versions.copied({each.table: each.previous_version}, {each.table: each.previous_copy})
        else:
            gate.warehouse.drop_table(each.table)
    ended = [replace(each, progress=Progress.DONE if written == due else Progress.UNDONE) for each in begun]
    gate.ledger.append(ended)
    return ended
