"""Incidents: what is open, the evidence for each, and answering it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, timedelta
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException, Response

from dashboard_monitor.alerts.outbox.queue import notices_of
from dashboard_monitor.alerts.outbox.store import has_outbox
from dashboard_monitor.alerts.tracking import ask_for_a_report, catch_up
from dashboard_monitor.app.addresses import Viewing
from dashboard_monitor.app.answering import ACKNOWLEDGED, answer_once
from dashboard_monitor.app.context import Visit, Visiting
from dashboard_monitor.app.evidence import FlagEvidence
from dashboard_monitor.app.forms import Form, Posted, typed
from dashboard_monitor.app.pages.holds import groups_held
from dashboard_monitor.app.pages.overview import first_night
from dashboard_monitor.app.rendering import link, paged
from dashboard_monitor.app.story import Story
from dashboard_monitor.detect.witness import after_an_undo
from dashboard_monitor.errors import InputError, MonitorError
from dashboard_monitor.ledger.acceptances import standing_acceptances
from dashboard_monitor.ledger.incidents import (
    UnknownIncidentError,
    acknowledge,
    find_incident,
    open_incidents,
)
from dashboard_monitor.ledger.nights import latest_night
from dashboard_monitor.model.decisions import Acceptance, Acknowledgement
from dashboard_monitor.model.incidents import Incident, IncidentState, Watcher
from dashboard_monitor.model.past import underlying
from dashboard_monitor.model.results import Result
from dashboard_monitor.model.series import Series, slice_name
from dashboard_monitor.model.wording import listed
from dashboard_monitor.night.accepting import accept_incident, acceptable, name_of, undo_acceptance
from dashboard_monitor.night.hindsight import DEFAULT_NIGHTS
from dashboard_monitor.operations.banner.writing import tell_viewers
from dashboard_monitor.operations.health import pressure

_NIGHTS, _FLAGS = 14, 10
"""On a page."""

router = APIRouter(prefix="/incidents")


@dataclass
class Turned:
    """Where an incident's page is open. It starts at the night that opened the incident."""

    night: date | None = None
    flag: int = 0
    page: int | None = None
    """Of that night's flags."""
    nights: int | None = None
    """The page of its nights."""


@router.get("")
def incidents(visit: Visiting, resolved: bool = False, page: int = 1) -> Response:
    catch_up(visit.project, visit.ledger)
    found = sorted(open_incidents(visit.ledger), key=lambda each: pressure(each.severity, each))
    if (night := visit.night or max((each.date for each in found), default=None)) is None:
        return first_night(visit)
    if resolved:
        since = night - timedelta(days=DEFAULT_NIGHTS - 1)
        ended = visit.ledger.latest(Incident, ["id"], since, having={"state": IncidentState.RESOLVED})
        found = sorted(ended, key=lambda row: (row.date, row.severity.rank, row.id), reverse=True)
    return visit.show("incidents.html", night=night, resolved=resolved, listing=paged(found, page))


@router.get("/{name}")
def incident(
    visit: Visiting, name: str, view: Viewing, turned: Annotated[Turned, Depends()], about: str | None = None
) -> Response:
    return _page(visit, name, Form(), turned, view.of(about) if about else None)


@router.post("/{name}")
def answer(visit: Visiting, name: str, form: Posted) -> Response:
    _find(visit, name)
    if form["action"] not in ("acknowledge", "accept", "one-off", "undo"):
        raise HTTPException(400, "An incident can be acknowledged or accepted, and an acceptance undone.")
    answered = answer_once(visit, form, f"/incidents/{name}", partial(_act, visit, name, form))
    return answered or _page(visit, name, form, Turned())


def _act(visit: Visit, name: str, form: Form) -> str:
    """Returns what to tell the person."""
    action, signed = form["action"], {"author": visit.person, "reason": form["reason"]}
    if action == "acknowledge":
        acknowledge(visit.ledger, name, **signed)
        return ACKNOWLEDGED
    if action == "undo":
        undone = undo_acceptance(visit.ledger, name, **signed)
        return _told(visit, f"The acceptance is undone. {after_an_undo(undone, open_incidents(visit.ledger))}")
    only = [form["only"]] if form["only"] else []
    made = accept_incident(visit.ledger, name, one_off=action == "one-off", only=only, **signed)
    kind = "a one-off" if action == "one-off" else "the new normal"
    return _told(visit, f"Accepted as {kind}: {listed([m.name for m in made])}.")


def _told(visit: Visit, deed: str) -> str:
    """The deed changed a dashboard's state, and its viewers must not wait for the next report."""
    problem = tell_viewers(visit.project)
    ask_for_a_report(visit.project)
    return f"{deed} {problem}" if problem else deed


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


def _page(visit: Visit, name: str, form: Form, turned: Turned, about: Series | None = None) -> Response:
    with visit.ledger.reading_ahead() as ahead:
        ahead.select(Incident, id=name)
        ahead.select(Acknowledgement, incident=name)
        ahead.select(Acceptance)
        latest_night(ahead)
    ledger, latest = visit.ledger, _find(visit, name)
    story = Story(ledger, latest)
    night = turned.night if turned.night in story.nights else story.nights[0]
    listed_nights = paged(story.nights, turned.nights or story.nights.index(night) // _NIGHTS + 1, _NIGHTS)
    chapters = story.chapters({night, *listed_nights.items})
    findings, is_of_checks = chapters[night].findings, latest.watcher is Watcher.GATE
    flags = [] if is_of_checks else findings
    chosen = _place_of(about, flags) if about else turned.flag if 0 <= turned.flag < len(flags) else 0
    holds = (
        [group for group in groups_held(visit) if name in {each.id for each in group.incidents}] if is_of_checks else []
    )
    told = {(cause.date, cause.headline) for group in holds for cause in group.causes}
    acknowledgements = sorted(ledger.select(Acknowledgement, incident=name), key=lambda ack: ack.made_at)
    try:
        notices, outbox_problem = notices_of(visit.project, name), None
    except MonitorError as error:
        notices, outbox_problem = [], str(error)
    return visit.show(
        "incident.html",
        form.status,
        incident=latest,
        listing=paged(list(enumerate(flags)), turned.page or chosen // _FLAGS + 1, _FLAGS),
        chosen=chosen,
        evidence=FlagEvidence(visit, flags[chosen], latest.opened) if flags else None,
        holds=holds,
        checks=[each for each in findings if is_of_checks and (each.date, each.headline) not in told],
        acknowledgements=acknowledgements,
        acceptances=_acceptances(visit, latest),
        can_accept=bool(_acceptable(visit, latest, one_off=False)),
        series=_acceptable(visit, latest, one_off=True),
        nights=listed_nights,
        chapters=chapters,
        night=night,
        notices=notices,
        outbox_problem=outbox_problem,
        has_outbox=has_outbox(visit.project),
        suppress=_suppression_link(flags[chosen]) if flags else None,
        form=form,
    )


def _place_of(series: Series, flags: Sequence[Result]) -> int:
    """Of the flag on that very series or, failing that, the worst on its widget."""
    own = [number for number, flag in enumerate(flags) if underlying(flag.series) == series.total]
    return min(own, key=lambda n: (-flags[n].severity.rank, flags[n].series.dimensions != series.dimensions), default=0)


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
        viewer=flag.viewer,
        dataset=None if flag.widget else flag.dataset,
        column=flag.column or flag.slice_column,
        slice=typed(slice_name(flag.slice)) if flag.has_slice else None,
    )
