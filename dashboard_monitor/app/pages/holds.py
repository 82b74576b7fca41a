"""What the gate is holding, and releasing it."""

from fastapi import APIRouter, Response

from dashboard_monitor.alerts.tracking import catch_up
from dashboard_monitor.app.context import Visit, Visiting
from dashboard_monitor.app.forms import WHOLE_FORM, Form, Posted
from dashboard_monitor.app.rendering import done
from dashboard_monitor.dashboards.loading import load_dashboards
from dashboard_monitor.gate.hold_status import current_holds
from dashboard_monitor.gate.release import release_hold
from dashboard_monitor.ledger.holds import open_holds, published_tables
from dashboard_monitor.lineage.graph import project_lineage
from dashboard_monitor.model.gate import HoldEvent
from dashboard_monitor.model.wording import spelled

router = APIRouter(prefix="/holds")


@router.get("")
def holds(visit: Visiting) -> Response:
    return _page(visit, Form())


@router.post("/release")
def release(visit: Visiting, form: Posted) -> Response:
    table, stop = form["table"], _last_stops(visit).get(form["table"])
    form.require("reason")
    if stop is None:
        form.refuse(WHOLE_FORM, f"{table} is not held any more.", 409)
    elif form["seen"] != stop.recorded_at.isoformat():
        form.refuse(WHOLE_FORM, "Not released: it has failed again since you opened this page. Read why first.", 409)
    if not form.errors:
        with form.attempt():
            discard = form["action"] == "discard"
            published = release_hold(visit.project, table, visit.person, form["reason"], discard=discard)
            catch_up(visit.project, visit.site.ledger)
            names = ", ".join(each.table for each in published) or "nothing"
            return done("/holds", f"Released {table}, and published {names}. The next run judges its tiles.")
    visit.forget()  # a release that fails may still have recorded a new failure
    return _page(visit, form)


def _last_stops(visit: Visit) -> dict[str, HoldEvent]:
    return {name: stops[-1] for name, stops in open_holds(visit.project.settings.tables, visit.ledger).items()}


def _page(visit: Visit, form: Form) -> Response:
    published = published_tables(visit.ledger)
    lineage = project_lineage(visit.project, load_dashboards(visit.project).readable if _last_stops(visit) else ())
    held = sorted(current_holds(visit.project, visit.ledger, lineage), key=lambda hold: (not hold.dashboards, hold.due))
    return visit.show(
        "holds.html",
        form.status,
        holds=held,
        stops=_last_stops(visit),
        published=published,
        quarantined={
            table: list(map(spelled, slices)) for table, each in published.items() if (slices := each.quarantined)
        },
        has_gate=bool(visit.project.settings.tables),
        dagster_url=(visit.project.routing.links.dagster or visit.site.dagster_url).rstrip("/"),
        form=form,
        blank=Form(),
    )
