"""Suppressions: what each one silences, and what a new one would."""

import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import date, timedelta
from typing import NamedTuple

from fastapi import APIRouter, Response

from dashboard_monitor.app.context import Visit, Visiting
from dashboard_monitor.app.editing import NEXT_RUN, ask_first, one_at_a_time, rival_of, standing, version_to_follow
from dashboard_monitor.app.forms import Form, Posted
from dashboard_monitor.app.rendering import done, paged
from dashboard_monitor.app.rule_changes import blocks
from dashboard_monitor.app.rule_form import describe
from dashboard_monitor.app.scopes import read_scope, recent_flags, scope_choices
from dashboard_monitor.detect.rulebook import suppresses, takes_in
from dashboard_monitor.ledger.earlier_runs import superseded_flags
from dashboard_monitor.ledger.rules import require_known, seed_rules
from dashboard_monitor.ledger.suppressions import current_suppressions, delete_suppression, save_suppression
from dashboard_monitor.ledger.versions import latest_versions
from dashboard_monitor.model.decisions import SuppressionVersion
from dashboard_monitor.model.results import Result
from dashboard_monitor.model.wording import listed
from dashboard_monitor.night.hindsight import DEFAULT_NIGHTS
from dashboard_monitor.night.history import rules_in_force
from dashboard_monitor.project.metrics import folded, unused_name
from dashboard_monitor.project.rules import FlagType, Rule, Scope, Suppression

router = APIRouter(prefix="/suppressions")


class Use(NamedTuple):
    suppression: Suppression
    matches: list[Result]


@router.get("")
def suppressions(visit: Visiting) -> Response:
    groups: dict[str, list[Use]] = {"active": [], "idle": [], "expired": []}
    for use in _uses(visit):
        groups["expired" if has_expired(visit, use.suppression) else "active" if use.matches else "idle"].append(use)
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
@one_at_a_time()
def submit(visit: Visiting, form: Posted) -> Response:
    action, in_force = form["action"], {each.name: each for each in current_suppressions(visit.ledger)}
    saved = in_force.get(form["name"])
    if action == "delete" and form.based_on:
        return _delete(visit, form, saved)
    wanted = _read(visit, form, saved)
    if wanted and action == "save":
        # A name that was left to be made up must not make a second of the same.
        names = [wanted.name] if form["name"] else in_force
        if same := next((n for n in names if in_force.get(n) == wanted.model_copy(update={"name": n})), None):
            return _saved(in_force[same])
    name = wanted.name if wanted else form["name"]
    based_on = version_to_follow(visit, SuppressionVersion, form, name, writes=action == "save")
    if wanted and action == "save" and not form.errors:
        with form.attempt("unblocks"):
            seed_rules(visit.ledger, visit.project.seed_rules)
            require_known(visit.ledger, wanted.unblocks, "It names")
            deed = f"Save the suppression {name}"
            if question := ask_first(visit, form, deed, gate_effects(saved, wanted), "/suppressions"):
                return question
            save_suppression(visit.ledger, wanted, author=visit.person, based_on=based_on)
            return _saved(wanted)
    return _editor(visit, form, wanted)


def has_expired(visit: Visit, suppression: Suppression) -> bool:
    if suppression.expires is None:
        return False
    coming = visit.night + timedelta(days=1) if visit.night else visit.project.settings.last_closed_night()
    return suppression.expires < coming


def gate_effects(old: Suppression | None, new: Suppression | None) -> list[str]:
    """What has to be confirmed: that it lifts a blocking rule, or lifts one in another place or for longer."""
    if new is None:
        return []
    is_no_wider = old and (old.type, old.scope) == (new.type, new.scope) and _last_night(new) <= _last_night(old)
    names = [name for name in new.unblocks if not (old and is_no_wider and name in old.unblocks)]
    where = f"in this scope ({scope})" if (scope := new.scope.in_words) else "anywhere"
    until = f"up to the night of {new.expires}" if new.expires else "until this suppression is deleted"
    outcome = "Numbers that are wrong there will be published, and nobody will be told."
    return [f"{listed(names, len(names))} will not hold gold {where}, {until}. {outcome}"] if names else []


def _last_night(suppression: Suppression) -> date:
    return suppression.expires or date.max


def _saved(suppression: Suppression) -> Response:
    lasts = f"covers nights up to {suppression.expires}" if suppression.expires else "never expires"
    return done("/suppressions", f"Saved {suppression.name}, which {lasts}. {NEXT_RUN}")


def _delete(visit: Visit, form: Form, saved: Suppression | None) -> Response:
    name = form["name"]
    based_on = version_to_follow(visit, SuppressionVersion, form, name, writes=saved is not None)
    if saved and not form.errors:
        with form.attempt():
            delete_suppression(visit.ledger, name, author=visit.person, based_on=based_on)
    return _editor(visit, form) if form.errors else done("/suppressions", f"Deleted {name}. History can bring it back.")


def _read(visit: Visit, form: Form, saved: Suppression | None) -> Suppression | None:
    given = {"unblocks": form.values.get("unblocks", []), **form.filled("type", "reason", "owner")}
    given["scope"] = read_scope(form, scope_choices(visit), saved.scope if saved else Scope())
    given["name"], given["expires"] = form["name"] or _unused_name(visit, form), form.day("expires")
    if not (given["scope"] or form["type"]):
        form.refuse("scope", "Pick at least one scope. With none, this would silence everything.")
    if form["action"] != "save":  # what it would match does not wait for the paperwork
        given = {"reason": "preview", "owner": visit.person} | given
    built = form.build(Suppression, given)
    is_new_expiry = built and built.expires != (saved and saved.expires)
    if built and is_new_expiry and visit.night and _last_night(built) < visit.night:
        form.refuse("expires", f"That has passed: the latest night is {visit.night}.")
    return None if form.errors else built


def _editor(visit: Visit, form: Form, previewed: Suppression | None = None) -> Response:
    earlier = _earlier_flags(visit) if previewed else []
    within = [flag for flag in (*recent_flags(visit), *earlier) if takes_in(previewed, flag)] if previewed else []
    matches = [flag for flag in within if previewed and suppresses(previewed, flag)]
    matches.sort(key=lambda flag: (flag.date, flag.severity.rank, flag.message), reverse=True)
    blocking = {rule.name: _hint(rule) for rule in rules_in_force(visit.project, visit.ledger) if blocks(rule)}
    dormant = {name: "It holds nothing now." for name in form.values.get("unblocks", []) if name not in blocking}
    return visit.show(
        "suppression.html",
        form.status,
        form=form,
        rival=rival_of(visit, SuppressionVersion, form),
        choices=scope_choices(visit),
        types=FlagType,
        blocking_rules=blocking | dormant,
        matches=paged(matches, 1, 15) if previewed else None,
        matched_nights=len({flag.date for flag in matches}),
        earlier_runs={(flag.date, flag.found_at) for flag in earlier},
        unblocked=sum(flag.blocking for flag in matches),
        still_blocking=len(within) - len(matches),
        nights=DEFAULT_NIGHTS,
    )


def _earlier_flags(visit: Visit) -> list[Result]:
    """A suppression would have hidden these too, and they may be of real faults that were mended."""
    night = visit.night
    return superseded_flags(visit.ledger, night - timedelta(days=DEFAULT_NIGHTS - 1), night) if night else []


def _hint(rule: Rule) -> str:
    return f"{describe(rule)} ({rule.scope.in_words or 'everywhere'})"


def _uses(visit: Visit) -> Iterator[Use]:
    in_force = current_suppressions(visit.ledger)
    flags = [*recent_flags(visit), *_earlier_flags(visit)] if in_force else []
    by_dashboard = defaultdict(list)
    for flag in flags:
        by_dashboard[folded(flag.dashboard or "")].append(flag)
    for each in in_force:
        candidates = by_dashboard[folded(each.scope.dashboard)] if each.scope.dashboard else flags
        yield Use(each, [flag for flag in candidates if suppresses(each, flag)])


def _unused_name(visit: Visit, form: Form) -> str:
    words = form.filled("dashboard", "metric", "widget", "dataset", "column", "slice", under="scope.").values()
    stem = re.sub(r"\W+", "-", " ".join(words) or form["type"]).strip("-").lower()[:60] or "suppression"
    return unused_name(stem, latest_versions(visit.ledger, SuppressionVersion))
