"""What people are told of an incident of flags: what is wrong, what viewers see, and what to do next."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date

from dashboard_monitor.detect.lapses import COVERAGE
from dashboard_monitor.model.incidents import MOST_DETAILS, STEADY_NIGHTS, Incident, Party
from dashboard_monitor.model.results import Result
from dashboard_monitor.model.wording import listed, percent_from
from dashboard_monitor.project.folder import Project
from dashboard_monitor.project.rules import FlagType, Severity, Watch

_TELLING_ORDER = (
    FlagType.FAILURE,
    FlagType.CONSISTENCY,
    FlagType.RESTATEMENT,
    FlagType.DRAFT,
    FlagType.ANOMALY,
    FlagType.SLICE_DEVIATION,
    FlagType.DRIFT,
)


def described(project: Project, incident: Incident, failures: Sequence[Result], *, by_range: bool) -> Incident:
    """What only informs is left out of an incident that does more."""
    flags = [flag for flag in failures if flag.severity is not Severity.INFO] or failures
    lead = min(flags, key=_telling)
    others = sorted(
        (flag for flag in flags if flag is not lead), key=lambda f: (-f.severity.rank, -_size(f), f.message)
    )
    parties = (Party(flag_owner(project, flag), flag.dashboard, flag.tags) for flag in (lead, *others))
    return replace(
        incident,
        type=str(lead.type),
        dashboard=lead.dashboard,
        message=lead.message,
        cause=lead.cause,
        customers_see=_customers_see([lead, *others]),
        next_step=_next_step(incident, lead, by_range=by_range),
        steady_nights=0 if by_range else lead.steady_nights,
        details=tuple(flag.headline for flag in others[:MOST_DETAILS]),
        findings=len(flags),
        parties=tuple(dict.fromkeys(parties)),
    )


def flag_owner(project: Project, flag: Result | Party) -> str | None:
    """That of its governed metric, or else of its dashboard."""
    names = (tag.removeprefix("metric:") for tag in flag.tags if tag.startswith("metric:"))
    metric = project.metrics.get(next(names, ""))
    return (metric and metric.owner) or project.settings.owner_of(flag.dashboard)


def run_again(night: date) -> str:
    """Until then, the monitor does not know that anything was mended."""
    return f"then run the night again with `dashboard-monitor run --date {night}`"


def _telling(flag: Result) -> tuple[object, ...]:
    """The worst severity; then an edit or a whole tile before a dataset or a slice; then the largest move."""
    place = _TELLING_ORDER.index(FlagType.DRAFT if flag.watch is Watch.DEFINITION else flag.type)
    return -flag.severity.rank, place, -percent_from(flag.expected, flag.value or 0), flag.value is None, flag.message


def _size(flag: Result) -> float:
    if flag.value is None or flag.expected is None:
        return 0
    return abs(flag.value - flag.expected) / (max(abs(flag.value), abs(flag.expected)) or 1)


def _customers_see(flags: Sequence[Result]) -> str:
    if all(flag.type in (FlagType.FAILURE, FlagType.DRAFT) for flag in flags):
        is_broken = flags[0].type is FlagType.FAILURE and flags[0].series.measure != COVERAGE
        return "unknown, as it could not be computed." if is_broken else ""
    parts = [flag for flag in flags if flag.widget and flag.display]
    tiles = [flag for flag in parts if not flag.slice_column] or parts
    shown = [f"{flag.name} {'with no value' if flag.value is None else f'at {flag.display}'}" for flag in tiles]
    dashboards = listed(sorted({flag.dashboard for flag in flags if flag.dashboard}))
    return (
        f"{listed(list(dict.fromkeys(shown)), 5)}." if shown else f"these rows, in whatever reads them on {dashboards}."
    )


def _next_step(incident: Incident, lead: Result, *, by_range: bool) -> str:
    accept, again = f"`dashboard-monitor accept {incident.id} --reason TEXT`", run_again(lead.date)
    if by_range:
        return f"Mend the data or change the rule's range, {again}."
    if lead.severity is Severity.INFO:
        return ""
    if lead.series.measure == COVERAGE:
        restore = f"Restore it, {again}. If it was meant to go, {accept}."
        return restore if lead.dashboard else f"Mend it or remove it, {again}."
    if lead.type is FlagType.FAILURE:
        return f"Mend the cause, {again}."
    if lead.type is FlagType.CONSISTENCY:
        return f"{'Make the query repeatable' if lead.slice_column else 'Mend the tile that is wrong'}, {again}."
    if lead.type is FlagType.RESTATEMENT:
        return f"If it is wrong, put it back, {again}. If it is a deliberate correction, {accept}."
    if lead.steady_nights >= STEADY_NIGHTS:
        return f"It has been steady at this level for {lead.steady_nights} nights. If that is the new normal, {accept}."
    if lead.watch and lead.watch.is_event:
        return f"Undo the change, {again}. If it was deliberate, {accept}."
    real = f"If it is real, {accept}, with `--one-off` if it will not last."
    return f"If it is wrong, mend it, {again}. {real}"
