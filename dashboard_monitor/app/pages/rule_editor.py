"""Editing one rule, and seeing first what the edit would have done."""

import math
import re
from datetime import date
from functools import partial
from typing import NamedTuple

from fastapi import APIRouter, Response
from fastapi.responses import RedirectResponse

from dashboard_monitor.app.context import Visit, Visiting
from dashboard_monitor.app.editing import (
    NEXT_RUN,
    ask_first,
    digest,
    one_at_a_time,
    rival_of,
    standing,
    version_to_follow,
)
from dashboard_monitor.app.following import follow
from dashboard_monitor.app.forms import Form, Posted
from dashboard_monitor.app.loss_words import in_words
from dashboard_monitor.app.losses import How
from dashboard_monitor.app.ranges import readings_for
from dashboard_monitor.app.rendering import done
from dashboard_monitor.app.rule_changes import Change, by_name
from dashboard_monitor.app.rule_form import TYPES, form_for, read_rule
from dashboard_monitor.app.scopes import scope_choices
from dashboard_monitor.app.tasks import Progress
from dashboard_monitor.ledger.rules import check_rule, delete_rule, save_rule, seed_rules
from dashboard_monitor.ledger.versions import latest_versions, require_latest
from dashboard_monitor.model.decisions import RuleVersion
from dashboard_monitor.night.backtests import Backtest
from dashboard_monitor.night.hindsight import DEFAULT_NIGHTS, backtest_edit
from dashboard_monitor.night.history import rules_in_force
from dashboard_monitor.project.metrics import unused_name
from dashboard_monitor.project.rules import Band, FlagType, Rule, Severity, Watch

BACKTEST_SECONDS = 10
"""After this long, a backtest shows what it has and offers to do the rest."""

router = APIRouter()


class Alert(NamedTuple):
    night: date
    is_of_an_earlier_run: bool
    outcomes: list[str]
    """On each side."""
    example: str


class Trial(NamedTuple):
    now: Backtest
    edited: Backtest

    @property
    def nights(self) -> list[date]:
        return sorted({night for side in self for night in (*side.nights, *side.unknown_nights)})

    @property
    def alerts(self) -> list[Alert]:
        """Each night on which either side was not quiet, latest first. Its earlier runs have a row of their own."""
        examples = {flag.date: flag.message for side in self for flag in reversed(side.latest_alerts)}
        examples |= {hold.night: str(hold) for side in self for hold in (*side.holds, *side.other_holds)}
        earlier = {flag.date: flag.message for side in self for flag in reversed(side.earlier_alerts)}
        last, first = [side.outcomes for side in self], [side.earlier_outcomes for side in self]
        rows = [Alert(day, False, [each[day] for each in last], example) for day, example in examples.items()]
        rows += (Alert(day, True, [each[day] for each in first], example) for day, example in earlier.items())
        return sorted(rows, key=lambda row: row.night, reverse=True)

    @property
    def missed(self) -> list[date]:
        """The nights with an earlier run that alerts now, and would not with the edit."""
        now, edited = ({(flag.date, flag.found_at) for flag in side.earlier_alerts} for side in self)
        return sorted({night for night, _ in now - edited} - {flag.date for flag in self.edited.latest_alerts})


@router.get("/new")
def new(visit: Visiting) -> Response:
    form = form_for(Rule(name="new", type=FlagType.ANOMALY, band=Band()), 0)
    form["name"] = ""
    return _editor(visit, form)


@router.get("/edit")
def edit(visit: Visiting, name: str) -> Response:
    seed_rules(visit.ledger, visit.project.seed_rules)
    version = standing(visit, RuleVersion, name)
    assert version.definition is not None
    return _editor(visit, form_for(version.definition, version.version), version.definition)


@router.post("/edit")
@one_at_a_time()
def submit(visit: Visiting, form: Posted) -> Response:
    name, action = form["name"], form["action"]
    if action == "delete" and form.based_on:
        return _delete(visit, form)
    saved = change_to(visit, name, None).before
    rule = read_rule(form, scope_choices(visit), saved)
    if rule and action == "exception":
        return _as_an_exception(visit, form, rule)
    if rule and action == "save" and rule == saved:
        is_untouched = form.based_on == standing(visit, RuleVersion, name).version
        return done("/rules", f"{name} is unchanged." if is_untouched else f"Saved {name}. {NEXT_RUN}")
    based_on = version_to_follow(visit, RuleVersion, form, name, writes=action == "save")
    if rule and not form.errors and action != "limits":
        change = change_to(visit, name, rule)
        with form.attempt("overrides"):
            if action != "save" or (change.needs_a_backtest and form["tried"] != _proof(change)):
                return _start_backtest(visit, form, change)
            save_rule(visit.ledger, rule, author=visit.person, based_on=based_on)
            return done("/rules", f"Saved {name}. {NEXT_RUN}")
    return _editor(visit, form, rule)


@router.get("/backtests/{identity}")
def backtested(visit: Visiting, identity: str) -> Response:
    def show(form: Form, sides: tuple[Backtest, Backtest] | None) -> Response:
        if sides:
            form["tried"] = form["trying"]
        return _editor(visit, form, Rule.model_validate_json(form["rule"]), sides and Trial(*sides))

    return follow(visit, visit.site.backtests.get(identity), show, "Nothing was saved. Run the backtest again.")


def change_to(visit: Visit, name: str, rule: Rule | None) -> Change:
    return Change(name, rule, by_name(rules_in_force(visit.project, visit.ledger)))


def put_in_force(visit: Visit, form: Form, change: Change, deed: str, back: str) -> Response | None:
    """For a button outside the editor. Returns the page that has to be seen first, or None once it is saved."""
    name, rule = change.name, change.after
    if rule == change.before:
        return None
    require_latest(latest_versions(visit.ledger, RuleVersion), name, form.based_on)
    if rule and rule.enabled and change.needs_a_backtest:
        proposed = form_for(rule, form.based_on)
        proposed["action"] = "save"
        return _start_backtest(visit, proposed, change)
    if question := ask_first(visit, form, deed, change.gate_effects, back):
        return question
    if rule:
        save_rule(visit.ledger, rule, author=visit.person, based_on=form.based_on)
    else:
        delete_rule(visit.ledger, name, author=visit.person, based_on=form.based_on)
    return None


def _delete(visit: Visit, form: Form) -> Response:
    name = form["name"]
    change = change_to(visit, name, None)
    based_on = version_to_follow(visit, RuleVersion, form, name, writes=change.before is not None)
    if change.before and not form.errors:
        if question := ask_first(visit, form, f"Delete the rule {name}", change.gate_effects, "/rules"):
            return question
        with form.attempt():
            delete_rule(visit.ledger, name, author=visit.person, based_on=based_on)
    return _editor(visit, form) if form.errors else done("/rules", f"Deleted {name}. History can bring it back.")


def _as_an_exception(visit: Visit, form: Form, rule: Rule) -> Response:
    """What was typed becomes a new rule that stands in for this one within its scope, and this one is left alone."""
    change = change_to(visit, rule.name, rule)
    if not (change.before and change.could_be_an_exception):
        form.refuse("scope", "Pick the widget or other scope that the exception is for, and keep the rest as it was.")
        return _editor(visit, form, rule)
    scope = rule.scope.model_dump(exclude_none=True)
    title = scope_choices(visit).titles.get((scope.get("dashboard", ""), scope.get("widget", "")))
    narrowest = [value for key, value in scope.items() if getattr(change.before.scope, key) is None][-1]
    words = title if title and narrowest == rule.scope.widget else narrowest
    stem = "-".join([rule.name, *re.findall(r"\w+", words.lower()[:40])])
    name = unused_name(stem, latest_versions(visit.ledger, RuleVersion))
    exception = rule.model_copy(update={"name": name, "overrides": (rule.name,)})
    return _start_backtest(visit, form_for(exception, 0), change_to(visit, name, exception))


def _proof(change: Change) -> str:
    """A backtest counts for one edit, of the rules as they then stood."""
    return digest(change.before, change.after, change.gate_effects, change.losses)


def _start_backtest(visit: Visit, form: Form, change: Change) -> Response:
    assert change.after is not None
    check_rule(visit.ledger, change.after)
    form["trying"], form["rule"] = _proof(change), change.after.model_dump_json()
    work = partial(_backtest, visit, change.after, math.inf if form["action"] == "backtest-all" else BACKTEST_SECONDS)
    task = visit.site.backtests.start(f"Backtesting {change.name}", visit.person, form, work)
    return RedirectResponse(f"/rules/backtests/{task.id}", 303)


def _backtest(visit: Visit, rule: Rule, seconds: float, progress: Progress) -> tuple[Backtest, Backtest]:
    def judged(done: int, total: int) -> None:
        progress(f"It has judged {done / total:.0%} of the last {DEFAULT_NIGHTS} nights. Nothing has been saved.")

    progress(f"It is reading the last {DEFAULT_NIGHTS} nights. Nothing has been saved.")
    # Straight from the ledger, which keeps nothing of what it reads.
    return backtest_edit(visit.project, visit.site.ledger, rule, seconds=seconds, progress=judged)


def _editor(visit: Visit, form: Form, rule: Rule | None = None, trial: Trial | None = None) -> Response:
    """`rule` is what the form holds, if that is valid."""
    change = change_to(visit, form["name"], rule)
    others = {name: each for name, each in change.in_force.items() if name != form["name"]}
    told = [(loss.how, in_words(visit, loss, change.in_force)) for loss in change.losses] if trial else []
    return visit.show(
        "rule.html",
        form.status,
        form=form,
        rival=rival_of(visit, RuleVersion, form),
        choices=scope_choices(visit),
        types=TYPES,
        severities=Severity,
        watches=Watch,
        others=others | {name: None for name in form.values.get("overrides", []) if name not in others},
        readings=readings_for(visit, rule) if rule and rule.is_range else None,
        change=change,
        leaves=next((sentence for how, sentence in told if how is How.NARROWED), None),
        takes=[sentence for how, sentence in told if how is not How.NARROWED],
        trial=trial,
        has_history=visit.night is not None,
        asked=DEFAULT_NIGHTS,
    )
