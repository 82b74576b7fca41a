"""What the gate is holding and why, and acknowledging it."""

from functools import partial

from fastapi import APIRouter, Response

from dashboard_monitor.alerts.tracking import catch_up
from dashboard_monitor.app.answering import ACKNOWLEDGED, answer_once
from dashboard_monitor.app.context import Visit, Visiting
from dashboard_monitor.app.forms import Form, Posted
from dashboard_monitor.errors import InputError
from dashboard_monitor.ledger.holds import hold_decisions, nights_showing, open_holds, published_tables
from dashboard_monitor.ledger.incidents import acknowledge
from dashboard_monitor.lineage.graph import project_lineage
from dashboard_monitor.model.wording import spelled
from dashboard_monitor.operations.attention import Attention
from dashboard_monitor.operations.hold_groups import HoldGroup

_MOST_DECISIONS = 10

router = APIRouter(prefix="/holds")


@router.get("")
def holds(visit: Visiting) -> Response:
    return _page(visit, Form())


@router.post("/acknowledge")
def acknowledged(visit: Visiting, form: Posted) -> Response:
    return answer_once(visit, form, "/holds", partial(_acknowledge, visit, form)) or _page(visit, form)


def groups_held(visit: Visit) -> list[HoldGroup]:
    if not open_holds(visit.project.settings.tables, visit.ledger):
        return []
    return Attention(visit.project, visit.ledger, project_lineage(visit.project, visit.dashboards)).hold_groups


def _acknowledge(visit: Visit, form: Form) -> str:
    """Only the incidents that the person saw, and not those of a failure that has come since."""
    if not (incidents := form.values.get("incident")):
        raise InputError("The form names no incident.")
    for incident in incidents:
        acknowledge(visit.ledger, incident, author=visit.person, reason=form["reason"])
    return ACKNOWLEDGED


def _page(visit: Visit, form: Form) -> Response:
    groups = groups_held(visit)
    if not all(group.incidents for group in groups):  # the run that held it has not been reported yet
        catch_up(visit.project, visit.ledger)
        groups = groups_held(visit)
    published = published_tables(visit.ledger)
    return visit.show(
        "holds.html",
        form.status,
        groups=groups,
        published=published,
        showing=nights_showing(visit.ledger),
        quarantined={
            table: list(map(spelled, slices)) for table, each in published.items() if (slices := each.quarantined)
        },
        decisions=hold_decisions(visit.ledger)[:_MOST_DECISIONS],
        has_gate=bool(visit.project.settings.tables),
        dagster_url=(visit.project.routing.links.dagster or visit.site.dagster_url).rstrip("/"),
        form=form,
        blank=Form(),
    )
