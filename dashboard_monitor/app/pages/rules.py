"""The rules in force, and switching them."""

from collections import defaultdict

from fastapi import APIRouter, HTTPException, Response

from dashboard_monitor.app.context import Visiting
from dashboard_monitor.app.editing import NEXT_RUN, ask_first, one_at_a_time, standing
from dashboard_monitor.app.forms import Form, Posted
from dashboard_monitor.app.pages import rule_editor
from dashboard_monitor.app.pages.rule_editor import change_to, put_in_force
from dashboard_monitor.app.pages.suppressions import has_expired
from dashboard_monitor.app.rendering import done
from dashboard_monitor.app.rule_changes import Change, blocks, by_name
from dashboard_monitor.app.rule_form import TYPES, describe
from dashboard_monitor.ledger.changes import differences_from_file
from dashboard_monitor.ledger.rules import rules_to_switch, seed_rules, switch_rules
from dashboard_monitor.ledger.suppressions import current_suppressions
from dashboard_monitor.ledger.versions import latest_versions
from dashboard_monitor.model.decisions import RuleVersion
from dashboard_monitor.model.wording import listed
from dashboard_monitor.night.history import rules_in_force
from dashboard_monitor.project.rules import FlagType, idle_overrides

router = APIRouter(prefix="/rules")
router.include_router(rule_editor.router)


@router.get("")
def rules(visit: Visiting) -> Response:
    in_force, lifted = rules_in_force(visit.project, visit.ledger), defaultdict(list)
    for each in current_suppressions(visit.ledger) if any(map(blocks, in_force)) else ():
        for name in each.unblocks if each.unblocks and not has_expired(visit, each) else ():
            lifted[name].append(each.name)
    return visit.show(
        "rules.html",
        types=TYPES,
        rules={kind: [rule for rule in in_force if rule.type is kind] for kind in TYPES},
        in_force=in_force,
        idle=idle_overrides(in_force),
        lifted=lifted,
        versions=latest_versions(visit.ledger, RuleVersion),
        differences=differences_from_file(visit.ledger, visit.project.seed_rules),
        in_file={rule.name for rule in visit.project.seed_rules},
        describe=describe,
    )


@router.post("/switch")
@one_at_a_time()
def switch(visit: Visiting, form: Posted) -> Response:
    seed_rules(visit.ledger, visit.project.seed_rules)
    name, saved = form["name"], standing(visit, RuleVersion, form["name"]).definition
    assert saved is not None
    change = change_to(visit, name, saved.model_copy(update={"enabled": _is_switched_on(form)}))
    question = put_in_force(visit, form, change, f"Switch {name} {form['to']}", "/rules")
    return question or done("/rules", f"Switched {name} {form['to']}. {NEXT_RUN}")


@router.post("/switch-type")
@one_at_a_time()
def switch_flag_type(visit: Visiting, form: Posted) -> Response:
    if form["type"] not in TYPES:
        raise HTTPException(400, f"The types that can be switched are {', '.join(TYPES)}.")
    kind, on = FlagType(form["type"]), _is_switched_on(form)
    in_force = by_name(rules_in_force(visit.project, visit.ledger))
    own = {name: rule.model_copy(update={"enabled": on}) for name, rule in in_force.items() if rule.type is kind}
    # Each is judged among the others as they will be.
    effects = {name: Change(name, own[name], in_force | own | {name: in_force[name]}).gate_effects for name in own}
    left_off = [name for name in own if on and effects[name]]
    told = [] if on else [sentence for sentences in effects.values() for sentence in sentences]
    if question := ask_first(visit, form, f"Switch off every {kind} rule", told, "/rules"):
        return question
    names = [name for name in rules_to_switch(visit.ledger, kind, on=on) if name not in left_off]
    switch_rules(visit.ledger, names, on=on, author=visit.person)
    now_so = [name for name in own if name in names or in_force[name].enabled == on]
    notice = f"These are now {form['to']}: {', '.join(now_so)}. {NEXT_RUN}" if now_so else "Nothing was switched."
    if left_off:
        why = "A rule that changes what holds gold is switched on by itself, after its backtest."
        return done("/rules", f"Left {listed(left_off)} off. {why} {notice}", "warn")
    return done("/rules", notice)


@router.post("/use-file")
@one_at_a_time()
def use_file(visit: Visiting, form: Posted) -> Response:
    name = form["name"]
    if (rule := by_name(visit.project.seed_rules).get(name)) is None:
        raise HTTPException(404, f"The file has no rule named {name!r}.")
    question = put_in_force(visit, form, change_to(visit, name, rule), f"Use the file's {name}", "/rules")
    return question or done("/rules", f"{name} is now as the file has it. {NEXT_RUN}")


def _is_switched_on(form: Form) -> bool:
    if form["to"] not in ("on", "off"):
        raise HTTPException(400, "A switch is on or off.")
    return form["to"] == "on"
