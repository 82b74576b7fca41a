"""Suppressions: what each one silences, and what a new one would."""

import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import date, timedelta
from itertools import count
from typing import NamedTuple

from fastapi import APIRouter, Response

from dashboard_monitor.app.context import Visit, Visiting
from dashboard_monitor.app.editing import read_scope, recent_flags, scope_choices, standing, version_to_follow
from dashboard_monitor.app.forms import Form, Posted
from dashboard_monitor.app.rendering import done, paged
from dashboard_monitor.detect.rulebook import suppresses
from dashboard_monitor.ledger.suppressions import current_suppressions, delete_suppression, save_suppression
from dashboard_monitor.ledger.versions import latest_versions
from dashboard_monitor.model.decisions import SuppressionVersion
from dashboard_monitor.model.results import Result
from dashboard_monitor.night.hindsight import DEFAULT_NIGHTS, would_suppress
from dashboard_monitor.project.metrics import folded
from dashboard_monitor.project.rules import FlagType, Scope, Suppression

router = APIRouter(prefix="/suppressions")


class Use(NamedTuple):
    suppression: Suppression
    matches: list[Result]


@router.get("")
def suppressions(visit: Visiting) -> Response:
    groups: dict[str, list[Use]] = {"active": [], "idle": [], "expired": []}
    coming = _coming_night(visit)
    for use in _uses(visit):
        has_expired = (use.suppression.expires or date.max) < coming
        groups["expired" if has_expired else "active" if use.matches else "idle"].append(use)
    return visit.show("suppressions.html", groups=groups, nights=DEFAULT_NIGHTS)


@router.get("/new")
def new(visit: Visiting) -> Response:
    asked = visit.request.query_params
    form = Form({f"scope.{key}": [asked[key]] for key in Scope.model_fields if key in asked})
    form["type"], form["owner"], form["based_on"] = asked.get("type", ""), visit.person, 0
    return _editor(visit, form)


@router.get("/edit")
def edit(visit: Visiting, name: str) -> Response:
    version = standing(visit, SuppressionVersion, name)
    assert version.definition is not None
    form = Form.of(version.definition)
    form["based_on"] = version.version
    return _editor(visit, form, version.definition)


@router.post("/edit")
def submit(visit: Visiting, form: Posted) -> Response:
    name, action = form["name"] or _unused_name(visit, form), form["action"]
    saved = next((each for each in current_suppressions(visit.ledger) if each.name == name), None)
    based_on = version_to_follow(visit, SuppressionVersion, form, name)
    if action == "delete" and form.based_on and not form.errors:
        with form.attempt():
            delete_suppression(visit.ledger, name, author=visit.person, based_on=based_on)
            return done("/suppressions", f"Deleted {name}. History can bring it back.")
    suppression = _read(visit, form, name, saved)
    if suppression and action == "save":
        with form.attempt():
            if suppression != saved:
                save_suppression(visit.ledger, suppression, author=visit.person, based_on=based_on)
            return done("/suppressions", f"Saved {name}. It takes effect on the next run.")
    return _editor(visit, form, suppression)


def _read(visit: Visit, form: Form, name: str, saved: Suppression | None) -> Suppression | None:
    given = {"name": name, **form.filled("type", "reason", "owner", "expires")}
    given["scope"] = read_scope(form, scope_choices(visit), saved.scope if saved else Scope())
    if not (given["scope"] or form["type"]):
        form.refuse("scope", "Pick at least one scope. With none, this would silence everything.")
    if form["expires"] and not re.fullmatch(r"\d{4}-\d\d-\d\d", form["expires"]):
        form.refuse("expires", "Enter a date, as YYYY-MM-DD.")
    if form["action"] != "save":  # what it would match does not wait for the paperwork
        given = {"reason": "preview", "owner": visit.person} | given
    built = form.build(Suppression, given)
    is_new_expiry = built and built.expires != (saved and saved.expires)
    if built and is_new_expiry and visit.night and (built.expires or date.max) < visit.night:
        form.refuse("expires", f"That has passed: the latest night is {visit.night}.")
    return None if form.errors else built


def _editor(visit: Visit, form: Form, previewed: Suppression | None = None) -> Response:
    matches = would_suppress(visit.ledger, previewed) if previewed else []
    matches.sort(key=lambda flag: (flag.date, flag.severity.rank), reverse=True)
    return visit.show(
        "suppression.html",
        form.status,
        form=form,
        choices=scope_choices(visit),
        types=FlagType,
        matches=paged(matches, 1, 15) if previewed else None,
        matched_nights=len({flag.date for flag in matches}),
        blocking=sum(flag.blocking for flag in matches),
        nights=DEFAULT_NIGHTS,
    )


def _uses(visit: Visit) -> Iterator[Use]:
    listed = current_suppressions(visit.ledger)
    flags = recent_flags(visit) if listed else []
    by_dashboard = defaultdict(list)
    for flag in flags:
        by_dashboard[folded(flag.dashboard or "")].append(flag)
    for each in listed:
        candidates = by_dashboard[folded(each.scope.dashboard)] if each.scope.dashboard else flags
        yield Use(each, [flag for flag in candidates if suppresses(each, flag)])


def _coming_night(visit: Visit) -> date:
    return visit.night + timedelta(days=1) if visit.night else visit.project.settings.last_closed_night()


def _unused_name(visit: Visit, form: Form) -> str:
    words = form.filled("dashboard", "metric", "widget", "dataset", "column", "slice", under="scope.").values()
    stem = re.sub(r"\W+", "-", " ".join(words) or form["type"]).strip("-").lower()[:60] or "suppression"
    taken = latest_versions(visit.ledger, SuppressionVersion)
    return next(name for n in count(1) if (name := stem if n == 1 else f"{stem}-{n}") not in taken)
