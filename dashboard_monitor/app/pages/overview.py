"""What needs attention, and each dashboard's state with its widgets."""

from collections import defaultdict

from fastapi import APIRouter, Response

from dashboard_monitor.app.cards import ON_A_PAGE, SPARK_NIGHTS, Cards
from dashboard_monitor.app.context import Visit, Visiting
from dashboard_monitor.app.rendering import paged
from dashboard_monitor.ledger.holds import open_holds
from dashboard_monitor.model.observations import Observation
from dashboard_monitor.operations.attention import DashboardState
from dashboard_monitor.operations.health import DashboardHealth, assess
from dashboard_monitor.project.metrics import folded

router = APIRouter()


@router.get("/")
def overview(visit: Visiting, state: DashboardState | None = None, q: str = "", page: int = 1) -> Response:
    if (night := visit.night) is None:
        return first_night(visit)
    health, wanted = assess(visit.project, visit.ledger, night), folded(q)
    cards = Cards(visit, night, health.incidents, health.lineage)
    places: list[tuple[DashboardHealth, Observation | None]] = []
    for board in (board for board in health.dashboards if state in (None, board.state)):
        is_wanted = wanted in folded(board.name)
        tiles = cards.in_order(tile for tile in board.tiles if is_wanted or wanted in folded(tile.name))
        places += [(board, tile) for tile in tiles] or [(board, None)] * is_wanted
    listing, by_dashboard = paged(places, page, ON_A_PAGE), defaultdict(list)
    for card in cards.of([tile for _, tile in listing.items if tile]):
        by_dashboard[card.tile.dashboard].append(card)
    of_holds = {incident.id for group in health.holds for incident in group.incidents}
    return visit.show(
        "overview.html",
        night=night,
        today=visit.project.settings.today,
        health=health,
        incidents=[each for each in health.incidents if each.id not in of_holds],
        partly_held=[each for each in health.concerns if each.kind == "quarantined"],
        everywhere=[each for each in health.concerns if each.dashboards is None and each.kind != "open"],
        counts={each: sum(board.state is each for board in health.dashboards) for each in DashboardState},
        listing=listing,
        boards={board.name: board for board, _ in listing.items}.values(),
        cards=by_dashboard,
        state=state,
        q=q.strip(),
        spark_nights=SPARK_NIGHTS,
    )


def first_night(visit: Visit) -> Response:
    """The gate runs ahead of the monitor, so a table can be held before any night is evaluated."""
    return visit.show("first_night.html", held=list(open_holds(visit.project.settings.tables, visit.ledger)))
