"""Incidents: what is open, the evidence for each, and answering it."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import date, timedelta

from fastapi import APIRouter, HTTPException, Response

from dashboard_monitor.alerts.outbox.queue import notices_of
from dashboard_monitor.alerts.outbox.store import has_outbox
from dashboard_monitor.alerts.tracking import ask_for_a_report, catch_up
from dashboard_monitor.app.context import Visit, Visiting
from dashboard_monitor.app.evidence import FlagEvidence
from dashboard_monitor.app.forms import Form, Posted, typed
from dashboard_monitor.app.rendering import done, link, paged
from dashboard_monitor.errors import InputError, MonitorError
from dashboard_monitor.ledger.acceptances import standing_acceptances
from dashboard_monitor.ledger.incidents import (
    UnknownIncidentError,
    acknowledge,
    find_incident,
    incident_nights,
    open_incidents,
)
from dashboard_monitor.model.decisions import Acceptance, Acknowledgement
from dashboard_monitor.model.incidents import Incident, IncidentState
from dashboard_monitor.model.results import Result, worst_first
from dashboard_monitor.model.series import slice_name
from dashboard_monitor.model.wording import listed
from dashboard_monitor.night.accepting import accept_incident, acceptable, name_of, undo_acceptance
from dashboard_monitor.night.hindsight import DEFAULT_NIGHTS, series_of

router = APIRouter(prefix="/incidents")


@router.get("")
def incidents(visit: Visiting, resolved: bool = False, page: int = 1) -> Response:
    catch_up(visit.project, visit.ledger)
    found = open_incidents(visit.ledger)
    if (night := visit.night or max((each.date for each in found), default=None)) is None:
        return visit.show("first_night.html")
    if resolved:
        since = night - timedelta(days=DEFAULT_NIGHTS - 1)
        ended = visit.ledger.latest(Incident, ["id"], since, having={"state": IncidentState.RESOLVED})
        found = sorted(ended, key=lambda row: (row.date, row.severity.rank, row.id), reverse=True)
    return visit.show("incidents.html", night=night, resolved=resolved, listing=paged(found, page))


@router.get("/{name}")
def incident(visit: Visiting, name: str, flag: int = 0, page: int = 1, night: date | None = None) -> Response:
    return _page(visit, name, Form(), flag, page, night)


@router.post("/{name}")
def answer(visit: Visiting, name: str, form: Posted) -> Response:
    _find(visit, name)
    if form["action"] not in ("acknowledge", "accept", "one-off", "undo"):
        raise HTTPException(400, "An incident can be acknowledged or accepted, and an acceptance undone.")
    form.require("reason")
    if not form.errors:
        with form.attempt():
            return done(f"/incidents/{name}", _act(visit, name, form))
    return _page(visit, name, form)


def _act(visit: Visit, name: str, form: Form) -> str:
    """Returns what to tell the person."""
    action, signed = form["action"], {"author": visit.person, "reason": form["reason"]}
    if action == "acknowledge":
        acknowledge(visit.ledger, name, **signed)
        return "Acknowledged, until it resolves or gets worse."
    if action == "undo":
        undo_acceptance(visit.ledger, name, **signed)
        return "Taken back. Whatever is still off its earlier baseline will be flagged again by the next run."
    only = [form["only"]] if form["only"] else []
    made = accept_incident(visit.ledger, name, one_off=action == "one-off", only=only, **signed)
    ask_for_a_report(visit.project)
    return f"Accepted as {'a one-off' if action == 'one-off' else 'the new normal'}: {listed([m.name for m in made])}."


def _acceptable(visit: Visit, incident: Incident, *, one_off: bool) -> list[str]:
    try:
        return sorted(set(map(name_of, acceptable(visit.ledger, incident, one_off=one_off))))
    except InputError:
        return []


def _find(visit: Visit, name: str) -> Incident:
    with suppress(UnknownIncidentError):
        return find_incident(visit.ledger, name)
    catch_up(visit.project, visit.ledger)
    try:
        return find_incident(visit.ledger, name)
    except UnknownIncidentError:
        raise HTTPException(404, f"There is no incident {name}.") from None


def _page(visit: Visit, name: str, form: Form, chosen: int = 0, page: int = 1, night: date | None = None) -> Response:
    ledger, latest = visit.ledger, _find(visit, name)
    every_flag = ledger.select(Result, latest.opened, latest.date, incident=name)
    last_flagged = max(((flag.date, flag.found_at) for flag in every_flag if night in (None, flag.date)), default=None)
    flags = worst_first(flag for flag in every_flag if (flag.date, flag.found_at) == last_flagged)
    flags.sort(key=lambda flag: latest.message != flag.message and latest.latest != flag.headline)
    chosen, evidence = chosen if 0 <= chosen < len(flags) else 0, None
    if flags:
        flagged = {flag.date for flag in every_flag if series_of(flag) == series_of(flags[chosen])}
        evidence = FlagEvidence(visit, flags[chosen], latest.opened, flagged)
    acknowledgements = sorted(ledger.select(Acknowledgement, incident=name), key=lambda ack: ack.made_at)
    try:
        notices, outbox_problem = notices_of(visit.project, name), None
    except MonitorError as error:
        notices, outbox_problem = [], str(error)
    return visit.show(
        "incident.html",
        form.status,
        incident=latest,
        listing=paged(list(enumerate(flags)), page, 10),
        chosen=chosen,
        evidence=evidence,
        acknowledgements=acknowledgements,
        acceptances=_acceptances(visit, latest),
        can_accept=bool(_acceptable(visit, latest, one_off=False)),
        series=_acceptable(visit, latest, one_off=True),
        nights=incident_nights(ledger, name)[::-1],
        night=last_flagged and last_flagged[0],
        notices=notices,
        outbox_problem=outbox_problem,
        has_outbox=has_outbox(visit.project),
        suppress=_suppression_link(flags[chosen]) if flags else None,
        form=form,
    )


def _acceptances(visit: Visit, incident: Incident) -> Sequence[Acceptance]:
    """One for each time that someone accepted it."""
    entities = {symptom.series.entity for symptom in incident.symptoms}
    accepted = standing_acceptances(visit.ledger, entity=entities)
    return list({each.made_at: each for each in accepted if incident.opened <= each.until <= incident.date}.values())


def _suppression_link(flag: Result) -> str:
    """The narrowest scope that covers the flag."""
    return link(
        "/suppressions/new",
        type=flag.type,
        dashboard=flag.dashboard,
        page=flag.page,
        widget=flag.widget,
        dataset=None if flag.widget else flag.dataset,
        column=flag.column or flag.slice_column,
        slice=typed(slice_name(flag.slice)) if flag.has_slice else None,
    )
