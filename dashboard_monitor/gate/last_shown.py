"""The last night that viewers have all of. A publish answers for every night after it."""

from collections.abc import Callable, Iterable
from datetime import date

from dashboard_monitor.gate.gate import Gate
from dashboard_monitor.ledger.holds import recent_publications
from dashboard_monitor.model.gate import HoldChange, HoldEvent, Progress, Publication
from dashboard_monitor.model.periods import DAY
from dashboard_monitor.model.results import Sample

IsReleased = Callable[[Publication], bool]


def last_shown(gate: Gate, name: str, is_released: IsReleased, still_out: Sample = ()) -> date:
    """A first publish answers only for the nights that it was held. After a whole night, it sends no statement.

    A publish left something unseen if it, or a table behind it, had a slice in quarantine other than those `still_out`.
    """
    ledger, tables = gate.ledger, [*gate.ancestors([name]), name]

    def among(publications: Iterable[Publication]) -> date | None:
        done = (p for p in publications if p.table in tables and p.progress is Progress.DONE and p.date <= gate.night)
        in_order = sorted(done, key=lambda each: (each.published_at, each.table == name))
        return _last_whole(in_order, name, is_released, still_out)

    night = among([*recent_publications(ledger, gate.night), *ledger.select(Publication, gate.night - DAY)])
    if night is None or night < gate.night - DAY:
        night = among(ledger.select(Publication, table=tables))
    return night or min(nights_held(gate, [name]), default=gate.night) - DAY


def _last_whole(in_order: Iterable[Publication], name: str, is_released: IsReleased, still_out: Sample) -> date | None:
    night: date | None = None
    kept_out: dict[str, Sample] = {}
    by_version: dict[tuple[str, str], tuple[date | None, Sample]] = {}
    for each in in_order:
        if each.is_rollback:
            then, kept_out[each.table] = by_version.get((each.table, each.version), (None, ()))
            night = then if each.table == name else night
            continue
        kept_out[each.table] = each.quarantined
        if each.table == name:
            is_whole = all(labels in still_out for slices in kept_out.values() for labels in slices)
            night = each.date if is_whole or is_released(each) else night or each.date - DAY
        by_version[each.table, each.version] = night, each.quarantined
    return night


def nights_held(gate: Gate, names: Iterable[str], **where: str) -> set[date]:
    held = gate.ledger.select(HoldEvent, None, gate.night, table=list(names), change=HoldChange.HELD, **where)
    return {each.date for each in held}
