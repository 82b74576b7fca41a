"""Each dashboard's state, and its tiles."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import date, timedelta
from typing import NamedTuple

from fastapi import APIRouter, Response

from dashboard_monitor.app.charts import Sparkline, sparkline
from dashboard_monitor.app.health import Board, State, assess
from dashboard_monitor.app.rendering import paged
from dashboard_monitor.app.visits import Visit, Visiting
from dashboard_monitor.detect.history import is_evidence
from dashboard_monitor.detect.incidents import subjects_of
from dashboard_monitor.detect.rulebook import folded
from dashboard_monitor.detect.wording import shown
from dashboard_monitor.ledger.records.monitoring import Incident, KpiSnapshot, Learning, TileKey

SPARK_NIGHTS = 30
_TILES_ON_A_PAGE = 60

router = APIRouter()


class Card(NamedTuple):
    tile: KpiSnapshot
    spark: Sparkline | None
    incident: Incident | None
    is_learning: bool

    def show(self, value: float) -> str:
        return shown(value, self.tile)


@router.get("/")
def overview(visit: Visiting, state: State | None = None, q: str = "", page: int = 1) -> Response:
    if (night := visit.night) is None:
        return visit.show("first_night.html")
    health = assess(visit, night)
    incidents = {
        TileKey(subject.dashboard or "", subject.page or "", subject.widget, subject.parameter_set): incident
        for incident in reversed(health.incidents)
        for subject in subjects_of(incident)
        if subject.widget
    }
    places: list[tuple[Board, KpiSnapshot | None]] = []
    for board in (board for board in health.boards if state in (None, board.state)):
        is_wanted = folded(q) in folded(board.name)
        tiles = [tile for tile in board.tiles if is_wanted or folded(q) in folded(tile.title)]
        tiles.sort(key=lambda tile: (tile.tile not in incidents, tile.status == "ok", tile.page, str(tile.tile)))
        places += [(board, tile) for tile in tiles] or [(board, None)] * is_wanted
    listing = paged(places, page, _TILES_ON_A_PAGE)
    return visit.show(
        "overview.html",
        night=night,
        health=health,
        counts={each: sum(board.state is each for board in health.boards) for each in State},
        listing=listing,
        boards={board.name: board for board, _ in listing.items}.values(),
        cards=_cards(visit, night, [tile for _, tile in listing.items if tile], incidents),
        state=state,
        q=q,
        spark_nights=SPARK_NIGHTS,
    )


def _cards(
    visit: Visit, night: date, tiles: Sequence[KpiSnapshot], incidents: dict[TileKey, Incident]
) -> dict[str, list[Card]]:
    """By dashboard. Only the tiles on this page have their history read."""
    cards: dict[str, list[Card]] = defaultdict(list)
    if not tiles:
        return cards
    first = night - timedelta(days=SPARK_NIGHTS - 1)
    where = {"dashboard": {tile.dashboard for tile in tiles}, "widget": {tile.widget for tile in tiles}}
    values: dict[TileKey, dict[date, float]] = defaultdict(dict)
    for row in visit.ledger.select(KpiSnapshot, first, night, **where):
        if is_evidence(row) and row.value is not None:
            values[row.tile][row.date] = row.value
    learning = {
        (row.dashboard, row.page, row.widget, row.parameter_set)
        for row in visit.ledger.select(Learning, night, night, **where)
        if row.slice_column is None
    }
    for tile in tiles:
        spark = sparkline(values[tile.tile], first, night)
        cards[tile.dashboard].append(Card(tile, spark, incidents.get(tile.tile), tile.tile in learning))
    return cards
