"""What a run came to, read back from the ledger."""

from dataclasses import dataclass
from datetime import date

from dashboard_monitor.detect.flags import worst_first
from dashboard_monitor.gate.hold_status import unfinished_tables
from dashboard_monitor.gate.holds import held_tables, told, tripped_checks
from dashboard_monitor.gate.medallion import load_medallion
from dashboard_monitor.ledger.interface import Ledger
from dashboard_monitor.ledger.records.base import Outcome
from dashboard_monitor.ledger.records.monitoring import Failure, Flag, KpiSnapshot, Stage, StageRun, Standing
from dashboard_monitor.night.calendar import Nights
from dashboard_monitor.night.hindsight import learning_remark
from dashboard_monitor.night.last_mile import last_mile_verdicts
from dashboard_monitor.project.folder import Project


@dataclass(frozen=True)
class Summary:
    flags: list[Flag]
    remarks: list[str]
    crash: str | None
    """Why a collector could not run at all."""
    tripped: bool
    """A check failed or erred, beyond a warning."""


def summarize(project: Project, ledger: Ledger, nights: Nights) -> Summary:
    first, last = nights.first, nights.last
    runs = ledger.select(StageRun, first, last)
    crashed = {(run.date, run.stage) for run in runs if run.outcome is Outcome.ERROR}
    crash = next((f.message for f in ledger.select(Failure, first, last) if (f.date, f.stage) in crashed), None)
    kpis = ledger.select(KpiSnapshot, last, last)
    remarks = [f"{sum(kpi.status == 'ok' for kpi in kpis)} of {len(kpis)} tiles computed for {last}."]
    remarks += filter(None, [learning_remark(ledger, last)])
    tripped = False
    if nights.observed:
        checks = tripped_checks(ledger, last)
        last_mile = [verdict for verdict in last_mile_verdicts(ledger, last) if verdict.tripped]
        held = held_tables(load_medallion(project), ledger, last)
        reasons = list(map(told, checks))
        reasons += [why for why in dict.fromkeys(held.values()) if not any(each in why for each in reasons)]
        remarks += [*reasons, *(f"{table} is held at its last good data." for table in held)]
        skipped = [table for table in unfinished_tables(project, ledger, last) if table not in held]
        remarks += [f"{table} was not published: its run stopped, or it has a later night." for table in skipped]
        remarks += [f"{verdict.check} on {verdict.dashboard}: {verdict.message}" for verdict in last_mile]
        tripped = bool(last_mile) or any(verdict.is_failure for verdict in checks)
    else:
        remarks.append("This was a backfill: no table was published.")
        if kept := {run.date for run in runs if run.observed}:
            remarks.append(f"Nights already observed, and left as they were: {len(kept)}.")
        if undated := sum(kpi.standing is Standing.UNDATED for kpi in kpis):
            remarks.append(f"Tiles with no history to reconstruct, as their rows do not end at the clock: {undated}.")
    return Summary(worst_first(ledger.select(Flag, first, last)), remarks, crash, tripped)


def evaluated_nights(ledger: Ledger) -> dict[date, bool]:
    """Each night that any stage has run for, and whether detection ran after its collectors."""
    runs = sorted(ledger.select(StageRun), key=lambda run: run.finished_at)
    return {run.date: run.stage is Stage.FLAGS for run in runs}
