"""Rules: switching them, editing them, and seeing first what an edit would have done."""

import hashlib
import math
from datetime import date
from functools import partial
from typing import NamedTuple

from fastapi import APIRouter, HTTPException, Response
from fastapi.responses import RedirectResponse

from dashboard_monitor.app.context import Visit, Visiting
from dashboard_monitor.app.editing import Choices, read_scope, scope_choices, standing, version_to_follow
from dashboard_monitor.app.following import follow
from dashboard_monitor.app.forms import Form, Posted, typed
from dashboard_monitor.app.rendering import done
from dashboard_monitor.app.tasks import Progress
from dashboard_monitor.ledger.changes import differences_from_file
from dashboard_monitor.ledger.rules import delete_rule, save_rule, seed_rules, switch_type
from dashboard_monitor.ledger.versions import latest_versions
from dashboard_monitor.model.decisions import RuleVersion
from dashboard_monitor.model.results import Result
from dashboard_monitor.night.hindsight import DEFAULT_NIGHTS, Backtest, backtest_edit
from dashboard_monitor.night.history import rules_in_force
from dashboard_monitor.project.rules import Band, FlagType, Rule, Scope, Severity, Watch

BACKTEST_SECONDS = 10
"""After this long, a backtest shows what it has and offers to do the rest."""

_TYPES = {
    FlagType.CONSISTENCY: "Tiles that show one metric must agree.",
    FlagType.ANOMALY: "A tile's value moved more than it should.",
    FlagType.SLICE_DEVIATION: "One slice moved, even if the total did not.",
    FlagType.DRIFT: "The data under a dashboard, or its definition, changed shape.",
    FlagType.RESTATEMENT: "A period that had settled has moved.",
}
_NEXT_RUN = "It takes effect on the next run."

router = APIRouter(prefix="/rules")


class Trial(NamedTuple):
    now: Backtest
    edited: Backtest

    @property
    def alerts(self) -> list[tuple[date, tuple[list[Result], list[Result]]]]:
        """Each night on which either would have alerted, latest first, with the flags of each."""
        nights: dict[date, tuple[list[Result], list[Result]]] = {}
        for side, test in enumerate(self):
            for flag in (flag for flag in test.flags if not flag.suppressed):
                nights.setdefault(flag.date, ([], []))[side].append(flag)
        return sorted(nights.items(), reverse=True)


@router.get("")
def rules(visit: Visiting) -> Response:
    in_force = rules_in_force(visit.project, visit.ledger)
    return visit.show(
        "rules.html",
        types=_TYPES,
        rules={kind: [rule for rule in in_force if rule.type is kind] for kind in _TYPES},
        versions=latest_versions(visit.ledger, RuleVersion),
        differences=differences_from_file(visit.ledger, visit.project.seed_rules),
        in_file={rule.name for rule in visit.project.seed_rules},
        describe=_describe,
    )


@router.post("/switch")
def switch(visit: Visiting, form: Posted) -> Response:
    on = _is_switched_on(form)
    rule = _saved(visit, form["name"]).model_copy(update={"enabled": on})
    save_rule(visit.ledger, rule, author=visit.person, based_on=form.based_on)
    return done("/rules", f"Switched {rule.name} {form['to']}. {_NEXT_RUN}")


@router.post("/switch-type")
def switch_flag_type(visit: Visiting, form: Posted) -> Response:
    if form["type"] not in _TYPES:
        raise HTTPException(400, f"The types that can be switched are {', '.join(_TYPES)}.")
    seed_rules(visit.ledger, visit.project.seed_rules)
    names = switch_type(visit.ledger, FlagType(form["type"]), on=_is_switched_on(form), author=visit.person)
    return done("/rules", f"Switched {form['to']} {', '.join(names)}. {_NEXT_RUN}" if names else "Nothing to switch.")


@router.post("/use-file")
def use_file(visit: Visiting, form: Posted) -> Response:
    rule = next((rule for rule in visit.project.seed_rules if rule.name == form["name"]), None)
    if rule is None:
        raise HTTPException(404, f"The file has no rule named {form['name']!r}.")
    save_rule(visit.ledger, rule, author=visit.person, based_on=form.based_on)
    return done("/rules", f"{rule.name} is now as the file has it. {_NEXT_RUN}")


@router.get("/new")
def new(visit: Visiting) -> Response:
    return _editor(visit, _form_for(Rule(name="new", type=FlagType.ANOMALY, band=Band()), 0))


@router.get("/edit")
def edit(visit: Visiting, name: str) -> Response:
    return _editor(visit, _form_for(_saved(visit, name), standing(visit, RuleVersion, name).version))


@router.post("/edit")
def submit(visit: Visiting, form: Posted) -> Response:
    name, action = form["name"], form["action"]
    saved = next((rule for rule in rules_in_force(visit.project, visit.ledger) if rule.name == name), None)
    based_on = version_to_follow(visit, RuleVersion, form, name)
    if action == "delete" and form.based_on and not form.errors:
        with form.attempt():
            delete_rule(visit.ledger, name, author=visit.person, based_on=based_on)
            return done("/rules", f"Deleted {name}. History can bring it back.")
    rule = _read(form, scope_choices(visit), saved)
    if rule is None:
        return _editor(visit, form)
    fingerprint = hashlib.sha256(rule.model_dump_json().encode()).hexdigest()
    is_untried = rule.blocking and not (saved and saved.blocking) and form["tried"] != fingerprint
    if action == "save" and not is_untried:
        with form.attempt("overrides"):
            if rule != saved:
                save_rule(visit.ledger, rule, author=visit.person, based_on=based_on)
            return done("/rules", f"Saved {name}. {_NEXT_RUN}" if rule != saved else f"{name} is unchanged.")
        return _editor(visit, form)
    form["trying"] = fingerprint
    work = partial(_backtest, visit, rule, math.inf if action == "backtest-all" else BACKTEST_SECONDS)
    task = visit.site.backtests.start(f"Backtesting {name}", visit.person, form, work)
    return RedirectResponse(f"/rules/backtests/{task.id}", 303)


@router.get("/backtests/{identity}")
def backtested(visit: Visiting, identity: str) -> Response:
    def show(form: Form, sides: tuple[Backtest, Backtest] | None) -> Response:
        if sides:
            form["tried"] = form["trying"]
        return _editor(visit, form, sides and Trial(*sides), was_stopped=form["action"] == "save")

    return follow(visit, visit.site.backtests.get(identity), show, "Nothing was saved. Run the backtest again.")


def _backtest(visit: Visit, rule: Rule, seconds: float, progress: Progress) -> tuple[Backtest, Backtest]:
    def judged(done: int, total: int) -> None:
        progress(f"It has judged {done / total:.0%} of the last {DEFAULT_NIGHTS} nights. Nothing has been saved.")

    progress(f"It is reading the last {DEFAULT_NIGHTS} nights. Nothing has been saved.")
    # Straight from the ledger, which keeps nothing of what it reads.
    return backtest_edit(visit.project, visit.site.ledger, rule, seconds=seconds, progress=judged)


def _is_switched_on(form: Form) -> bool:
    if form["to"] not in ("on", "off"):
        raise HTTPException(400, "A switch is on or off.")
    return form["to"] == "on"


def _saved(visit: Visit, name: str) -> Rule:
    seed_rules(visit.ledger, visit.project.seed_rules)
    rule = standing(visit, RuleVersion, name).definition
    assert rule is not None
    return rule


def _form_for(rule: Rule, version: int) -> Form:
    form = Form.of(rule.model_copy(update={"band": rule.band or Band()}))
    form["test"] = (
        "band" if rule.band else "range" if rule.is_range else "none" if rule.threshold is None else "threshold"
    )
    form["name"], form["based_on"] = rule.name if version else "", version
    return form


def _read(form: Form, choices: Choices, saved: Rule | None) -> Rule | None:
    given = form.filled("name", "type", "severity", "watch")
    given |= {"enabled": bool(form["enabled"]), "blocking": bool(form["blocking"])}
    given |= {"scope": read_scope(form, choices, saved.scope if saved else Scope())}
    given |= {"overrides": form.values.get("overrides", [])}
    if form["type"] != FlagType.DRIFT:
        given.pop("watch", None)  # the page hides it
    if form["type"] == FlagType.RESTATEMENT:
        given |= form.filled("settles_after")
    if form["test"] in ("band", "threshold"):
        given |= form.filled("direction")
    if form["test"] == "band":
        given["band"] = form.filled(*Band.model_fields, under="band.")
    elif form["test"] == "threshold":
        form.require("threshold")
        given |= form.filled("threshold")
    elif form["test"] == "range":
        given |= form.filled("min", "max")
        if not (form["min"] or form["max"]):
            form.refuse("min", "Give a lowest value, a highest, or both.")
    # A complaint about no one field is about the choice of test, unless a missing number has been reported already.
    is_told = form.errors.keys() & {"threshold", "min"}
    return form.build(Rule, given, otherwise=min(is_told, default="test"))


def _editor(visit: Visit, form: Form, trial: Trial | None = None, *, was_stopped: bool = False) -> Response:
    others = [rule.name for rule in rules_in_force(visit.project, visit.ledger) if rule.name != form["name"]]
    return visit.show(
        "rule.html",
        form.status,
        form=form,
        choices=scope_choices(visit),
        types=_TYPES,
        severities=Severity,
        watches=Watch,
        others=list(dict.fromkeys([*others, *form.values.get("overrides", [])])),
        trial=trial,
        was_stopped=was_stopped,
        asked=DEFAULT_NIGHTS,
    )


def _describe(rule: Rule) -> str:
    unit = " points" if rule.watch and rule.watch.is_in_points else "%"
    if rule.threshold is not None:
        return f"{'Differs' if rule.type is FlagType.CONSISTENCY else 'Moves'} by over {typed(rule.threshold)}{unit}"
    if rule.band:
        plain = " plain" if rule.band.method == "plain" else ""
        return f"Leaves a{plain} band of {typed(rule.band.width)} deviations"
    ends = [f"{side} {typed(end)}" for side, end in (("below", rule.min), ("above", rule.max)) if end is not None]
    return f"Goes {' or '.join(ends)}" if ends else "Changes at all"
