"""Each dashboard's state, and its tiles."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import date, timedelta
from typing import NamedTuple

from fastapi import APIRouter, Response

from dashboard_monitor.app.charts import Sparkline, sparkline
from dashboard_monitor.app.context import Visit, Visiting
from dashboard_monitor.app.rendering import paged
from dashboard_monitor.ledger.nights import widgets_between
from dashboard_monitor.model.incidents import Incident
from dashboard_monitor.model.observations import Observation
from dashboard_monitor.model.past import underlying
from dashboard_monitor.model.results import Learning
from dashboard_monitor.model.series import Series
from dashboard_monitor.operations.attention import DashboardState
from dashboard_monitor.operations.health import DashboardHealth, assess
from dashboard_monitor.project.metrics import folded

SPARK_NIGHTS = 30
_TILES_ON_A_PAGE = 60

router = APIRouter()


class Card(NamedTuple):
    tile: Observation
    spark: Sparkline | None
    incident: Incident | None
    is_learning: bool

    def show(self, value: float) -> str:
        return self.tile.show(value)


@router.get("/")
def overview(visit: Visiting, state: DashboardState | None = None, q: str = "", page: int = 1) -> Response:
    if (night := visit.night) is None:
        return visit.show("first_night.html")
    health = assess(visit.project, visit.ledger, night)
    incidents = {
        underlying(symptom.series): each for each in reversed(health.incidents) for symptom in each.open_symptoms
    }
    places: list[tuple[DashboardHealth, Observation | None]] = []
    for board in (board for board in health.dashboards if state in (None, board.state)):
        is_wanted = folded(q) in folded(board.name)
        tiles = [tile for tile in board.tiles if is_wanted or folded(q) in folded(tile.title)]
        tiles.sort(
            key=lambda tile: (tile.series not in incidents, tile.status == "ok", tile.page, tile.widget, tile.name)
        )
        places += [(board, tile) for tile in tiles] or [(board, None)] * is_wanted
    listing = paged(places, page, _TILES_ON_A_PAGE)
    return visit.show(
        "overview.html",
        night=night,
        health=health,
        held=[each.subject for each in health.concerns if each.kind == "held"],
        everywhere=[each for each in health.concerns if each.dashboards is None and each.kind != "open"],
        counts={each: sum(board.state is each for board in health.dashboards) for each in DashboardState},
        listing=listing,
        boards={board.name: board for board, _ in listing.items}.values(),
        cards=_cards(visit, night, [tile for _, tile in listing.items if tile], incidents),
        state=state,
        q=q,
        spark_nights=SPARK_NIGHTS,
    )


def _cards(
    visit: Visit, night: date, tiles: Sequence[Observation], incidents: dict[Series, Incident]
) -> dict[str, list[Card]]:
    """By dashboard. Only the tiles on this page have their history read."""
    cards: dict[str, list[Card]] = defaultdict(list)
    if not tiles:
        return cards
    first = night - timedelta(days=SPARK_NIGHTS - 1)
    where = {"dashboard": {tile.dashboard for tile in tiles}, "widget": {tile.widget for tile in tiles}}
    values: dict[Series, dict[date, float]] = defaultdict(dict)
    for row in widgets_between(visit.ledger, first, night, entity={tile.series.entity for tile in tiles}):
        if row.is_evidence and row.is_judged and row.value is not None:
            values[row.series][row.date] = row.value
    learning = {
        (row.dashboard, row.page, row.widget, row.parameter_set)
        for row in visit.ledger.select(Learning, night, night, **where)
        if row.slice_column is None
    }
    for tile in tiles:
        spark = sparkline(values[tile.series], first, night)
        is_learning = (tile.dashboard, tile.page, tile.widget, tile.series.context.parameter_set) in learning
        cards[tile.dashboard].append(Card(tile, spark, incidents.get(tile.series), is_learning))
    return cards
