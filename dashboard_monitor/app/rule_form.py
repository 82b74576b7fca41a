"""A rule as a form's fields, and as a line of words."""

from dashboard_monitor.app.forms import Form, typed
from dashboard_monitor.app.scopes import Choices, read_scope
from dashboard_monitor.detect.profiles import show_statistic
from dashboard_monitor.model.wording import counted
from dashboard_monitor.project.rules import Band, FlagType, Rule, Scope

TYPES = {
    FlagType.CONSISTENCY: "Tiles that show one metric must agree.",
    FlagType.ANOMALY: "A tile's value moved more than it should.",
    FlagType.SLICE_DEVIATION: "One slice moved, even if the total did not.",
    FlagType.DRIFT: "The data under a dashboard, or its definition, changed shape.",
    FlagType.RESTATEMENT: "A period that had settled has moved.",
}


def form_for(rule: Rule, version: int) -> Form:
    form = Form.of(rule.model_copy(update={"band": rule.band or Band()}))
    form["test"] = (
        "band" if rule.band else "range" if rule.is_range else "none" if rule.threshold is None else "threshold"
    )
    form["based_on"] = version
    return form


def read_rule(form: Form, choices: Choices, saved: Rule | None) -> Rule | None:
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


def describe(rule: Rule) -> str:
    """Everything that decides whether it is broken."""
    return (f"{rule.watch.replace('_', ' ')}: {_limits(rule)}" if rule.watch else _limits(rule)).capitalize()


def _limits(rule: Rule) -> str:
    settles = "" if rule.settles_after is None else f", {counted(rule.settles_after, 'day')} after its period ends"
    verb = {"either": "moves", "down": "falls", "up": "rises"}[rule.direction]
    is_in_points = rule.watch is not None and rule.watch.is_in_points

    def size(number: float, unit: str = "%") -> str:
        return typed(number) + ((" point" if number == 1 else " points") if is_in_points else unit)

    if rule.threshold is not None:
        return f"{'differs' if rule.type is FlagType.CONSISTENCY else verb} by over {size(rule.threshold)}{settles}"
    if band := rule.band:
        floors = [f"{typed(band.min_percent)}%"] if band.min_percent else []
        floors += [size(band.min_absolute, "")] if band.min_absolute else []
        by = f", by over {' and '.join(floors)}" if floors else ""
        if band.method == "plain":
            return f"{verb} out of a plain band of {typed(band.width)} deviations{by}"
        return (
            f"{verb} out of a band of {typed(band.width)} deviations{by} ({size(band.while_learning)} while learning)"
        )
    ends = [
        f"{side} {show_statistic(end, rule.watch) if rule.watch else typed(end)}"
        for side, end in (("below", rule.min), ("above", rule.max))
        if end is not None
    ]
    return f"goes {' or '.join(ends)}" if ends else f"changes at all{settles}"
