"""Ending a hold: what a release would do, doing it, and bringing the widgets' values up to date with it."""

from collections.abc import Sequence
from functools import partial

from fastapi import APIRouter, HTTPException, Response
from fastapi.responses import RedirectResponse

from dashboard_monitor.alerts.tracking import ask_for_a_report, catch_up
from dashboard_monitor.app.context import Visit, Visiting
from dashboard_monitor.app.following import follow
from dashboard_monitor.app.forms import Form, Posted
from dashboard_monitor.app.pages.holds import groups_held
from dashboard_monitor.app.rendering import Notice, done
from dashboard_monitor.app.tasks import Progress
from dashboard_monitor.errors import HeldError, MonitorError
from dashboard_monitor.gate.checks import TILE_GATE
from dashboard_monitor.gate.release import preview_release, release_hold, try_release
from dashboard_monitor.gate.trial import Trial
from dashboard_monitor.gate.waivers import harm_key
from dashboard_monitor.ledger.holds import nights_showing, open_holds
from dashboard_monitor.model.gate import HoldEvent, Publication
from dashboard_monitor.model.results import Result
from dashboard_monitor.model.runs import Outcome, Stage
from dashboard_monitor.model.values import Plain
from dashboard_monitor.model.wording import counted, listed
from dashboard_monitor.operations.banner.writing import tell_viewers
from dashboard_monitor.operations.recomputing import monitor_again
from dashboard_monitor.project.rules import FlagType, Severity

_STEPS = {Stage.LAST_MILE: "compared with their references", Stage.FLAGS: "judged"}
_TITLES = {"publish": "Releasing", "discard": "Closing the hold on"}

router = APIRouter(prefix="/holds")


@router.get("/release")
def review(visit: Visiting, table: str) -> Response:
    return _page(visit, Form({"table": [table]}))


@router.post("/try")
def try_rows(visit: Visiting, form: Posted) -> Response:
    def work(progress: Progress) -> Trial:
        progress("It is computing and judging every widget that reads them. Nothing is published.")
        return try_release(visit.project, form["table"])

    task = visit.site.trials.start(f"Trying the held rows of {form['table']}", visit.person, form, work)
    return RedirectResponse(f"/holds/trials/{task.id}", 303)


@router.get("/trials/{identity}")
def tried(visit: Visiting, identity: str) -> Response:
    return follow(visit, visit.site.trials.get(identity), partial(_page, visit), "Nothing was published.")


@router.post("/release")
def release(visit: Visiting, form: Posted) -> Response:
    if form["action"] not in _TITLES:
        raise HTTPException(400, "A hold can be released, or closed without publishing.")
    form.require("reason")
    if form.errors:
        return _page(visit, form)
    title = f"{_TITLES[form['action']]} {form['table']}"
    task = visit.site.releases.start(title, visit.person, form, partial(_release, visit, form))
    return RedirectResponse(f"/holds/releases/{task.id}", 303)


@router.get("/releases/{identity}")
def released(visit: Visiting, identity: str) -> Response:
    def show(form: Form, notice: Notice | None) -> Response:
        return done("/holds", *notice) if notice else _page(visit, form)

    unknown = "The release may not have finished: Holds shows whether the table is still held, and who released it."
    return follow(visit, visit.site.releases.get(identity), show, unknown)


def _release(visit: Visit, form: Form, progress: Progress) -> Notice:
    progress("It is making sure that nothing has failed since you looked.")
    table, stop = form["table"], _last_stop(visit, form["table"])
    if stop is None:
        raise HeldError(f"Nothing was changed: {table} is not held any more.")
    if form["seen"] != stop.recorded_at.isoformat():
        raise HeldError("Nothing was changed: it has failed again since you opened this page. Read why first.")
    discard = form["action"] == "discard"
    progress("It is closing the hold." if discard else "It is running the checks that were held up, and publishing.")
    try:
        published = release_hold(visit.project, table, visit.person, form["reason"], discard=discard)
    except HeldError as error:
        raise HeldError(f"Nothing was published, as this was not among the failures on record. {error}") from error
    deed = f"Released {table}, and published {listed([each.table for each in published])}."
    if discard:
        deed = f"Closed the hold on {table} without publishing. It keeps its last good rows."
    try:
        outcome = _recompute(visit, published, progress) if published else Notice("")
        progress("The hold has ended, and its incident is being brought up to date.")
        catch_up(visit.project, visit.site.ledger)
    except MonitorError as error:
        outcome = Notice(f"What the app shows of it is not up to date: {error}", "warn")
    if problem := tell_viewers(visit.project):
        outcome = Notice(f"{outcome.text} {problem}".strip(), "warn")
    ask_for_a_report(visit.project)
    return outcome._replace(text=f"{deed} {outcome.text}".strip())


def _recompute(visit: Visit, published: Sequence[Publication], progress: Progress) -> Notice:
    report = monitor_again(
        visit.project,
        published[0].date,
        lambda stage: progress(f"It is published, and the widgets are being {_STEPS.get(stage, 'computed')} again."),
    )
    if report is None:
        return Notice("Its night has not been monitored yet, so its widgets are judged when it is.")
    flags = [each for each in report.latest if isinstance(each, Result) and each.severity is not Severity.INFO]
    broken = [each for each in flags if each.type is FlagType.FAILURE]
    others = [each for each in flags if each.type is not FlagType.FAILURE and not each.suppressed]
    names = list(dict.fromkeys(each.title or each.dataset or each.dashboard or each.message for each in broken))
    parts = [f"{listed(names)} cannot be computed"] * bool(names) + [f"the night has {counted(len(others), 'flag')}"]
    return Notice(f"The widgets were judged again: {', and '.join(parts)}.", "warn" if broken or others else "good")


def _last_stop(visit: Visit, table: str) -> HoldEvent | None:
    stops = open_holds(visit.project.settings.tables, visit.ledger).get(table)
    return stops[-1] if stops else None


def _harms(results: Sequence[Result]) -> dict[str, dict[str, Plain]]:
    """Once each, as tables that a widget joins share them."""
    return {harm_key(each, row): row for each in results if each.tripped for row in each.sample}


def _page(visit: Visit, form: Form, trial: Trial | None = None) -> Response:
    table = form["table"]
    if table not in visit.project.settings.tables:
        raise HTTPException(404, f"monitor.yaml declares no table {table}.")
    if (stop := _last_stop(visit, table)) is None:
        ending = next(iter(visit.ledger.latest(HoldEvent, ["table"], table=table)), None)
        return visit.show("not_held.html", form.status, table=table, ending=ending, form=form)
    plan, groups = preview_release(visit.project, visit.ledger, visit.dashboards, table), groups_held(visit)
    own = [group for group in groups if set(group.tables) & set(plan.tables)]
    failures = {each.headline: each for each in (*(c for group in own for c in group.causes), *plan.failures)}.values()
    harms = _harms([each for each in plan.failures if each.rule == TILE_GATE])
    if trial and form["seen"] != stop.recorded_at.isoformat():  # other rows have been held since
        trial = None
    tiles = trial.tiles if trial else []
    holds = [hold for group in groups for hold in group.holds]
    return visit.show(
        "release.html",
        form.status,
        table=table,
        seen=stop.recorded_at.isoformat(),
        plan=plan,
        harms=list(harms.values()),
        trial=trial,
        new_harms=[row for key, row in _harms(tiles).items() if key not in harms],
        doubts=[each.message for each in tiles if each.outcome is Outcome.NOT_EVALUATED],
        failures=[each for each in failures if each.rule != TILE_GATE or not harms],
        dashboards=sorted({name for hold in holds if hold.table in plan.tables for name in hold.dashboards}),
        left=[hold.table for hold in holds if hold.table not in (*plan.tables, *plan.behind)],
        showing=nights_showing(visit.ledger).get(table),
        form=form,
    )
