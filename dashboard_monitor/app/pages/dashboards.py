"""One dashboard: all that stands against it, and its widgets as they were on any night."""

from datetime import date

from fastapi import APIRouter, HTTPException, Response

from dashboard_monitor.app.cards import ON_A_PAGE, Cards
from dashboard_monitor.app.context import Visit, Visiting
from dashboard_monitor.app.rendering import paged
from dashboard_monitor.ledger.incidents import incidents_on
from dashboard_monitor.ledger.nights import widgets_between
from dashboard_monitor.model.definitions import Placement
from dashboard_monitor.model.observations import Observation
from dashboard_monitor.operations.health import assess

router = APIRouter()


@router.get("/dashboard")
def dashboard(visit: Visiting, name: str, night: date | None = None, viewer: str = "", page: int = 1) -> Response:
    latest, night = visit.night_asked(None), visit.night_asked(night)
    health = assess(visit.project, visit.ledger, latest)
    board = next((each for each in health.dashboards if each.name == name), None)
    if board and night == latest:
        tiles, incidents = board.tiles, health.incidents
    else:
        tiles = _tiles_on(visit, name, night, is_known=board is not None)
        incidents = [each for each in incidents_on(visit.ledger, night) if each.is_open]
    shown = (tile for tile in tiles if not viewer or tile.series.context.viewer in (None, viewer))
    listing = paged(sorted(shown, key=lambda tile: (tile.page_label, tile.name, tile.widget)), page, ON_A_PAGE)
    concerns = board.concerns if board else []
    holds = [group for group in health.holds if name in group.dashboards]
    told = {each.subject for each in concerns if each.kind == "open"} - {i.id for g in holds for i in g.incidents}
    return visit.show(
        "dashboard.html",
        name=name,
        board=board,
        night=night,
        latest=latest,
        owner=visit.project.settings.owner_of(name),
        holds=holds,
        incidents=[each for each in health.incidents if each.id in told],
        concerns=[each for each in concerns if each.kind not in ("open", "held")],
        tables=sorted(health.lineage.tables_of(name)),
        viewers=sorted({tile.series.context.viewer for tile in tiles if tile.series.context.viewer}),
        viewer=viewer,
        listing=listing,
        cards=Cards(visit, night, incidents, health.lineage).of(listing.items),
    )


def _tiles_on(visit: Visit, name: str, night: date, *, is_known: bool) -> list[Observation]:
    """By their ids, so that a dashboard that was renamed keeps its past."""
    entities = {each.entity for each in visit.ledger.select(Placement, dashboard=name)}
    if not (entities or is_known):
        raise HTTPException(404, f"No night has seen a dashboard named {name}.")
    return widgets_between(visit.ledger, night, night, entity=entities)
