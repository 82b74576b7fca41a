"""Which tables the gate is keeping at their last good data, and which publish each is showing."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from datetime import date

from dashboard_monitor.ledger.ledger import Ledger
from dashboard_monitor.model.gate import DECIDED, Build, HoldChange, HoldEvent, Progress, Publication
from dashboard_monitor.model.records import utc_now
from dashboard_monitor.model.results import BUILD, Result
from dashboard_monitor.model.runs import Stage


def open_holds(tables: Collection[str], ledger: Ledger, night: date | None = None) -> dict[str, list[HoldEvent]]:
    """Each of these that is held now, or was as of `night`, with every time that it was stopped since it last moved."""
    stops: dict[str, list[HoldEvent]] = defaultdict(list)
    for event in sorted(ledger.select(HoldEvent, None, night) if tables else [], key=lambda e: e.recorded_at):
        if event.change is HoldChange.HELD:
            stops[event.table].append(event)
        else:
            stops.pop(event.table, None)
    return {name: stops[name] for name in tables if name in stops}


def held_tables(tables: Collection[str], ledger: Ledger, night: date) -> dict[str, str]:
    """Each held table, and why."""
    return {name: stops[-1].reason for name, stops in open_holds(tables, ledger, night).items()}


def hold_decisions(ledger: Ledger) -> list[HoldEvent]:
    """Every release, and every hold that someone closed, latest first."""
    return sorted(ledger.select(HoldEvent, change=DECIDED), key=lambda event: event.recorded_at, reverse=True)


def in_force(publications: Iterable[Publication]) -> dict[str, Publication]:
    """Each table's latest completed publish or rollback."""
    ordered = sorted(publications, key=lambda each: each.published_at)
    return {each.table: each for each in ordered if each.progress is Progress.DONE}


def recent_publications(ledger: Ledger, night: date) -> list[Publication]:
    """All that a night can turn on: its own and later ones, each table's last to begin and to end, and rollbacks."""
    found = [
        *ledger.latest(Publication, ["table", "progress"]),
        *ledger.select(Publication, night),
        *ledger.select(Publication, is_rollback=True),
    ]
    return list({(each.table, each.published_at, each.progress): each for each in found}.values())


def published_tables(ledger: Ledger, night: date | None = None) -> dict[str, Publication]:
    """Now, or as of `night`."""
    return in_force(ledger.latest(Publication, ["table"], None, night, progress=Progress.DONE))


def nights_showing(ledger: Ledger) -> dict[str, date | None]:
    """By published table, the night whose rows it has, if that is known."""
    return {table: night_of_rows(ledger, each) for table, each in published_tables(ledger).items()}


def night_of_rows(ledger: Ledger, publication: Publication) -> date | None:
    """A rollback is dated the night that it undid, and its rows are those of an earlier publish, if of any."""
    if not publication.is_rollback:
        return publication.date
    same = {"table": publication.table, "version": publication.version}
    earlier = ledger.select(Publication, None, None, progress=Progress.DONE, is_rollback=False, **same)
    return max((each.date for each in earlier), default=None)


def last_gated_night(ledger: Ledger) -> date | None:
    """Nights run ahead of their time count only if there are no others."""
    nights = {row.date for row in ledger.latest(Build, ["date"])}
    nights |= {row.date for row in ledger.latest(HoldEvent, ["date"])}
    nights |= {row.date for row in ledger.latest(Result, ["date"], stage=Stage.GATE, rule=BUILD)}
    nights = nights or {result.date for result in ledger.latest(Result, ["date"], stage=Stage.GATE)}
    return max({night for night in nights if night <= utc_now().date()} or nights, default=None)
