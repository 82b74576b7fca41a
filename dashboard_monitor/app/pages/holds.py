"""What the gate is holding, and releasing it."""

from functools import partial

from fastapi import APIRouter, Response
from fastapi.responses import RedirectResponse

from dashboard_monitor.alerts.tracking import catch_up
from dashboard_monitor.app.context import Visit, Visiting
from dashboard_monitor.app.following import follow
from dashboard_monitor.app.forms import Form, Posted
from dashboard_monitor.app.rendering import done
from dashboard_monitor.app.tasks import Progress
from dashboard_monitor.dashboards.loading import load_dashboards
from dashboard_monitor.errors import EngineError, HeldError, MonitorError
from dashboard_monitor.gate.hold_status import current_holds
from dashboard_monitor.gate.release import release_hold
from dashboard_monitor.ledger.holds import open_holds, published_tables
from dashboard_monitor.lineage.graph import project_lineage
from dashboard_monitor.model.gate import HoldEvent, Publication
from dashboard_monitor.model.wording import spelled

router = APIRouter(prefix="/holds")


@router.get("")
def holds(visit: Visiting) -> Response:
    return _page(visit, Form())


@router.post("/release")
def release(visit: Visiting, form: Posted) -> Response:
    form.require("reason")
    if form.errors:
        return _page(visit, form)
    title = f"{'Closing the hold on' if form['action'] == 'discard' else 'Releasing'} {form['table']}"
    task = visit.site.releases.start(title, visit.person, form, partial(_release, visit, form))
    return RedirectResponse(f"/holds/releases/{task.id}", 303)


@router.get("/releases/{identity}")
def released(visit: Visiting, identity: str) -> Response:
    def show(form: Form, published: list[Publication] | None) -> Response:
        if published is None:
            return _page(visit, form)
        names = ", ".join(each.table for each in published) or "nothing"
        return done("/holds", f"Released {form['table']}, and published {names}. The next run judges its tiles.")

    unknown = "The release may not have finished: see whether the table is still in Holds, and the release in History."
    return follow(visit, visit.site.releases.get(identity), show, unknown)


def _release(visit: Visit, form: Form, progress: Progress) -> list[Publication]:
    progress("It is making sure that nothing has failed since you looked.")
    table, stop = form["table"], _last_stops(visit).get(form["table"])
    if stop is None:
        raise HeldError(f"{table} is not held any more.")
    if form["seen"] != stop.recorded_at.isoformat():
        raise HeldError("Not released: it has failed again since you opened this page. Read why first.")
    discard = form["action"] == "discard"
    progress("It is closing the hold." if discard else "It is running the checks that were held up, and publishing.")
    published = release_hold(visit.project, table, visit.person, form["reason"], discard=discard)
    progress("The hold is lifted, and its incident is being brought up to date.")
    try:
        catch_up(visit.project, visit.site.ledger)
    except MonitorError as error:
        raise EngineError(f"{table} was released, but its incident is not up to date: {error}") from error
    return published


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
