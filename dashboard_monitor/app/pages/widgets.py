"""One widget: what it showed on any night, what it is judged by, and where its rows come from."""

from datetime import date

from fastapi import APIRouter, Response

from dashboard_monitor.app.addresses import Viewing, view_of
from dashboard_monitor.app.cards import Cards
from dashboard_monitor.app.context import Visiting
from dashboard_monitor.app.drawing import drawings
from dashboard_monitor.app.protection import protection_of, sources_of
from dashboard_monitor.app.rule_form import describe
from dashboard_monitor.app.widget_history import WidgetHistory
from dashboard_monitor.ledger.incidents import incidents_on, open_incidents
from dashboard_monitor.lineage.graph import recorded_lineage

router = APIRouter()


@router.get("/widget")
def widget(visit: Visiting, id: str, view: Viewing, night: date | None = None, year: bool = False) -> Response:
    history = WidgetHistory.read(visit, view.of(id), night, whole_year=year)
    night, tile = history.night, history.tile
    lineage = recorded_lineage(visit.project, [tile.definition])
    incidents = open_incidents(visit.ledger) if night == visit.night else incidents_on(visit.ledger, night)
    cards = Cards(visit, night, (each for each in incidents if each.is_open), lineage)
    return visit.show(
        "widget.html",
        history=history,
        tile=tile,
        night=night,
        latest=visit.night,
        year=year,
        describe=describe,
        address={"id": id} | view_of(history.series),
        card=cards.of([tile])[0] if tile.date == night else None,
        drawings=drawings(history),
        protection=protection_of(visit, tile, history.slice_columns),
        sources=sources_of(visit, lineage, tile.definition.tables, night),
    )
