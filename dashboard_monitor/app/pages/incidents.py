"""Incidents: what is open, the evidence for each, and answering it."""

from collections.abc import Sequence
from datetime import timedelta

from fastapi import APIRouter, HTTPException, Response

from dashboard_monitor.alerts.outbox.queue import notices_of
from dashboard_monitor.alerts.outbox.store import has_outbox
from dashboard_monitor.app.evidence import Evidence
from dashboard_monitor.app.forms import Form, Posted, typed
from dashboard_monitor.app.rendering import done, link, paged
from dashboard_monitor.app.visits import Visit, Visiting
from dashboard_monitor.detect.flags import worst_first
from dashboard_monitor.detect.incidents import subjects_of
from dashboard_monitor.detect.rulebook import slice_name
from dashboard_monitor.errors import MonitorError
from dashboard_monitor.ledger.incidents import acknowledge, incidents_on
from dashboard_monitor.ledger.records.monitoring import Acceptance, Acknowledgement, Flag, Incident, IncidentState
from dashboard_monitor.night.accepting import accept_incident
from dashboard_monitor.night.hindsight import DEFAULT_NIGHTS, series_of
from dashboard_monitor.project.rules import FlagType, Watch

router = APIRouter(prefix="/incidents")


@router.get("")
def incidents(visit: Visiting, resolved: bool = False, page: int = 1) -> Response:
    if (night := visit.night) is None:
        return visit.show("first_night.html")
    if resolved:
        since = night - timedelta(days=DEFAULT_NIGHTS - 1)
        ended = visit.ledger.select(Incident, since, night, state=IncidentState.RESOLVED)
        found = sorted(ended, key=lambda row: (row.date, row.severity.rank, row.id), reverse=True)
    else:
        found = [row for row in incidents_on(visit.ledger, night) if row.is_open]
    return visit.show("incidents.html", night=night, resolved=resolved, listing=paged(found, page))


@router.get("/{name}")
def incident(visit: Visiting, name: str, flag: int = 0, page: int = 1) -> Response:
    return _page(visit, name, Form(), flag, page)


@router.post("/{name}")
def answer(visit: Visiting, name: str, form: Posted) -> Response:
    _nights(visit, name)
    if form["action"] not in ("acknowledge", "accept"):
        raise HTTPException(400, "An incident can be acknowledged or accepted.")
    form.require("reason")
    if not form.errors:
        with form.attempt():
            if form["action"] == "accept":
                accept_incident(visit.ledger, name, author=visit.person, reason=form["reason"])
                return done(f"/incidents/{name}", "Accepted as deliberate. Its baselines restart on the next run.")
            acknowledge(visit.ledger, name, author=visit.person, reason=form["reason"])
            return done(f"/incidents/{name}", "Acknowledged, until it resolves or gets worse.")
    return _page(visit, name, form)


def _nights(visit: Visit, name: str) -> list[Incident]:
    if rows := visit.ledger.select(Incident, id=name):
        return sorted(rows, key=lambda row: row.date)
    raise HTTPException(404, f"There is no incident {name}.")


def _page(visit: Visit, name: str, form: Form, chosen: int = 0, page: int = 1) -> Response:
    ledger, nights = visit.ledger, _nights(visit, name)
    latest = nights[-1]
    every_flag = ledger.select(Flag, latest.opened, latest.date, incident=name)
    last_flagged = max((flag.date for flag in every_flag), default=None)
    flags = worst_first([flag for flag in every_flag if flag.date == last_flagged])
    flags.sort(key=lambda flag: flag.message != latest.message)
    chosen, evidence = chosen if 0 <= chosen < len(flags) else 0, None
    if flags:
        flagged = {flag.date for flag in every_flag if series_of(flag) == series_of(flags[chosen])}
        evidence = Evidence(visit, flags[chosen], latest.opened, flagged)
    acknowledgements = sorted(ledger.select(Acknowledgement, incident=name), key=lambda ack: ack.made_at)
    try:
        notices, outbox_problem = notices_of(visit.project, name), None
    except MonitorError as error:
        notices, outbox_problem = [], str(error)
    is_acknowledged = latest.is_open and any(ack.severity.rank >= latest.severity.rank for ack in acknowledgements)
    return visit.show(
        "incident.html",
        form.status,
        incident=latest,
        state=IncidentState.ACKNOWLEDGED if is_acknowledged else latest.state,
        listing=paged(list(enumerate(flags)), page, 10),
        chosen=chosen,
        evidence=evidence,
        acknowledgements=acknowledgements,
        acceptances=_acceptances(visit, latest),
        can_accept=any(s.type not in (FlagType.FAILURE, FlagType.CONSISTENCY) for s in subjects_of(latest)),
        notices=notices,
        outbox_problem=outbox_problem,
        has_outbox=has_outbox(visit.project),
        suppress=_suppression_link(flags[chosen]) if flags else None,
        form=form,
    )


def _acceptances(visit: Visit, incident: Incident) -> Sequence[Acceptance]:
    """One for each time that someone accepted it."""
    places = {(s.dashboard or "", s.page, s.widget, s.dataset) for s in subjects_of(incident)}
    made = {
        (each.author, each.reason): each
        for each in visit.ledger.select(Acceptance, dashboard={place[0] for place in places})
        if (each.dashboard, each.page, each.widget, each.dataset) in places
        and incident.opened <= each.since <= incident.date
    }
    return sorted(made.values(), key=lambda each: each.made_at)


def _suppression_link(flag: Flag) -> str:
    """The narrowest scope that covers the flag."""
    has_slice = flag.type is FlagType.SLICE_DEVIATION or flag.watch is Watch.CATEGORY_MIX
    return link(
        "/suppressions/new",
        type=flag.type,
        dashboard=flag.dashboard,
        page=flag.page,
        widget=flag.widget,
        dataset=None if flag.widget else flag.dataset,
        column=flag.column or flag.slice_column,
        slice=typed(slice_name(flag.slice)) if has_slice else None,
    )
