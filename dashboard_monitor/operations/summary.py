"""What a run came to, read back from the ledger."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import date

from dashboard_monitor.errors import InputError
from dashboard_monitor.gate.replay import unfinished_tables
from dashboard_monitor.ledger.holds import held_tables
from dashboard_monitor.ledger.ledger import Ledger
from dashboard_monitor.ledger.nights import (
    failures_between,
    flags_between,
    gate_results,
    last_mile_results,
    latest_night,
    latest_runs,
    widgets_between,
)
from dashboard_monitor.model.costs import Cost
from dashboard_monitor.model.coverage import WidgetsSeen
from dashboard_monitor.model.definitions import Placement
from dashboard_monitor.model.gate import HoldEvent, Publication
from dashboard_monitor.model.observations import Observation, Standing
from dashboard_monitor.model.results import Learning, Result, worst_first
from dashboard_monitor.model.runs import Outcome, Stage, StageRun
from dashboard_monitor.model.wording import counted, listed
from dashboard_monitor.night.calendar import Nights
from dashboard_monitor.night.costs import cost_remark
from dashboard_monitor.night.hindsight import learning_remark
from dashboard_monitor.operations.limits import gate_limits
from dashboard_monitor.project.folder import Project


@dataclass(frozen=True)
class Summary:
    flags: list[Result]
    remarks: list[str]
    crash: str | None
    """Why a collector could not run at all."""
    tripped: bool
    """A check failed or erred, beyond a warning."""


def summarize(project: Project, ledger: Ledger, nights: Nights) -> Summary:
    first, last = nights.first, nights.last
    with ledger.reading_ahead() as ahead:
        for table in (StageRun, Learning, Publication, Cost):
            ahead.select(table, first, last)
        ahead.select(HoldEvent)
        ahead.latest(Placement, ["entity"])
        ahead.select(Result, last, last)
        widgets_between(ahead, last, last)
    runs = latest_runs(ledger, first, last)
    crashed = {(run.date, run.stage) for run in runs if run.outcome is Outcome.ERROR}
    crash = next((f.message for f in failures_between(ledger, first, last) if (f.date, f.stage) in crashed), None)
    kpis = widgets_between(ledger, last, last)
    remarks = [f"{WidgetsSeen.among(kpis)} computed for {last}."]
    remarks += filter(None, [learning_remark(ledger, last)])
    remarks += dict.fromkeys(f"{kpi.title} is {kpi.message}." for kpi in kpis if kpi.omits_marks and kpi.message)
    tripped = False
    if nights.observed:
        checks = [result for result in gate_results(ledger, last) if result.tripped]
        last_mile = [result for result in last_mile_results(ledger, last) if result.tripped]
        held = held_tables(project.settings.tables, ledger, last)
        reasons = [result.headline for result in checks]
        reasons += [why for why in dict.fromkeys(held.values()) if not any(each in why for each in reasons)]
        remarks += [*reasons, *(f"{table} is held at its last good rows." for table in held)]
        remarks += filter(None, [held_remark(kpis)])
        skipped = [table for table in unfinished_tables(project, ledger, last) if table not in held]
        remarks += [f"{table} was not published: its run stopped, or it has a later night." for table in skipped]
        remarks += [result.headline for result in last_mile]
        tripped = bool(last_mile) or any(result.is_failure for result in checks)
        with suppress(InputError):  # the collectors have reported it
            limits = list(gate_limits(project))
            remarks += [limit.message for limit in limits]
            tripped |= any(limit.kind == "bypass" for limit in limits)
        remarks += filter(None, [cost_remark(ledger, last)])
    else:
        remarks.append("This was a backfill: no table was published.")
        if kept := {run.date for run in runs if run.observed}:
            remarks.append(
                f"Nights already observed, and left as they were: {len(kept)}. Their flags say what was seen then. "
                f"To see whether a mend has worked, run the latest night again, with `--date {latest_night(ledger)}`."
            )
        if undated := list(dict.fromkeys(kpi.title for kpi in kpis if kpi.standing is Standing.UNDATED)):
            remarks.append(f"Widgets with no history to reconstruct: {listed(undated)}.")
    return Summary(worst_first(flags_between(ledger, first, last)), remarks, crash, tripped)


def held_remark(widgets: Iterable[Observation]) -> str | None:
    """Or a held night's "no flags" would read as a pass."""
    count = len({each.series.entity for each in widgets if each.standing is Standing.HELD})
    return f"{counted(count, 'widget')} read a held table, and could not be judged." if count else None


def evaluated_nights(ledger: Ledger) -> dict[date, bool]:
    """Each night that any stage has run for, and whether detection ran after its collectors."""
    runs = sorted(ledger.select(StageRun), key=lambda run: run.ran_at)
    return {run.date: run.stage is Stage.FLAGS for run in runs}
