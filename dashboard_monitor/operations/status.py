"""`status`: what needs attention in the data, and what would keep the monitor from guarding it or telling anyone."""

from collections import defaultdict
from collections.abc import Collection, Iterator

from dashboard_monitor.alerts.notices import State
from dashboard_monitor.alerts.outbox.queue import unsent
from dashboard_monitor.alerts.outbox.store import Outbox, has_outbox, open_outbox
from dashboard_monitor.alerts.telemetry.sinks import sink_faults
from dashboard_monitor.alerts.tracking import catch_up
from dashboard_monitor.dashboards.loading import Dashboards, load_dashboards
from dashboard_monitor.dashboards.model import compile_widgets
from dashboard_monitor.errors import InputError, MonitorError
from dashboard_monitor.gate.opening import refresh_views
from dashboard_monitor.ledger.changes import differences_from_file
from dashboard_monitor.ledger.holds import published_tables
from dashboard_monitor.ledger.ledger import Ledger
from dashboard_monitor.lineage.graph import Lineage, project_lineage
from dashboard_monitor.model.series import DEFAULT_CONTEXT
from dashboard_monitor.model.wording import counted, moment
from dashboard_monitor.operations.attention import Attention, Concern
from dashboard_monitor.operations.folding import folded_concerns
from dashboard_monitor.operations.holidays import holiday_advice
from dashboard_monitor.operations.limits import gate_limits
from dashboard_monitor.project.folder import Project
from dashboard_monitor.project.rules import Severity
from dashboard_monitor.project.yaml_files import suggest


def status(project: Project, ledger: Ledger, *, folded: bool = False) -> list[Concern]:
    """Most pressing first. It reads the ledger, the outbox and definitions, and none of the data.

    When `folded`, as for people, a hold or a failed check shares one row with its incident.
    """
    catch_up(project, ledger)
    dashboards = load_dashboards(project)
    unread = list(_refresh_views(project, dashboards))
    lineage = project_lineage(project, dashboards.readable)
    attention = Attention(project, ledger, lineage)
    found = [
        *(folded_concerns(attention) if folded else attention.concerns()),
        *unread,
        *_gate_limits(project),
        *_rules(project, ledger),
        *holiday_advice(project, ledger),
        *_delivery(project),
        *_unprotected(project, dashboards, lineage, published_tables(ledger)),
    ]
    least_pressing = ("learning", "truncated", "unprotected", "dbt_test", "holidays")
    return sorted(found, key=lambda each: (each.kind in least_pressing, each.kind != "bypass"))


def _refresh_views(project: Project, dashboards: Dashboards) -> Iterator[Concern]:
    try:
        refresh_views(project, dashboards.readable)
    except MonitorError as error:
        yield Concern("lineage", "views", f"They are as the last run saw them, as they cannot be read now: {error}")


def _gate_limits(project: Project) -> Iterator[Concern]:
    """A broken extension must not hide the notices that it is keeping back."""
    try:
        yield from gate_limits(project)
    except InputError as error:
        yield Concern("lineage", "checks", f"What they read is unknown: {error}")


def _delivery(project: Project) -> Iterator[Concern]:
    yield from _nobody_told(project)
    try:
        if has_outbox(project):
            with open_outbox(project) as outbox:
                yield from _undelivered(outbox)
                yield from (Concern("telemetry", name, why) for name, why in sink_faults(project, outbox).items())
    except MonitorError as error:
        yield Concern("undelivered", "outbox", f"Nothing can be sent, as {error}")


def _nobody_told(project: Project) -> Iterator[Concern]:
    routing = project.routing
    if not routing.channels:
        yield Concern(
            "unrouted", "alerts", "Nobody is being told: rules/routing.yaml has no channel, so alerts go to the log."
        )
        return
    for severity in (Severity.CRITICAL, Severity.HIGH):
        if not routing.audience(severity).notify:
            which = f"{severity} alerts{' that no route matches' if routing.routes else ''}"
            yield Concern("unrouted", severity, f"Nobody is being told of {which}, so they go to the log.")


def _undelivered(outbox: Outbox) -> Iterator[Concern]:
    groups = defaultdict(list)
    for notice in unsent(outbox):
        groups[notice.channel, notice.state, notice.reason].append(notice)
    for (channel, state, reason), notices in groups.items():
        since = min(each.created_at for each in notices)
        advice = " `deliver` tries again; `deliver --dismiss` gives up." if state is State.REFUSED else ""
        message = f"{counted(len(notices), 'notice')} {state} since {moment(since)}: {reason or 'not tried yet'}."
        details = {"state": state, "reason": reason, "incidents": sorted({each.alert.id for each in notices})}
        yield Concern("undelivered", channel, message + advice, details=details)


def _rules(project: Project, ledger: Ledger) -> Iterator[Concern]:
    for name, difference in differences_from_file(ledger, project.seed_rules).items():
        yield Concern("rule", name, f"It {difference}")


def _unprotected(
    project: Project, dashboards: Dashboards, lineage: Lineage, published: Collection[str]
) -> Iterator[Concern]:
    gated = {name for name, table in lineage.tables.items() if table.is_staged or name in published}
    seen_through = {name for name, view in lineage.views.items() if view.reads and not view.unknown}
    names = [dashboard.name for dashboard in dashboards.readable]
    for name, problem in dashboards.problems.items():
        yield Concern("unprotected", name, f"It cannot be read: {problem}", details={"dashboard": name})
    for name in sorted(project.settings.service_levels.keys() - {*names, *dashboards.problems}):
        yield Concern("unprotected", name, f"It has a service level, but is no dashboard; {suggest(name, names)}")
    for dashboard in dashboards.readable:
        for tile in (
            tile for tile in compile_widgets([dashboard], project.settings) if tile.context == DEFAULT_CONTEXT
        ):
            exposed = sorted(lineage.read_by(tile.tables) - gated - seen_through)
            if exposed or isinstance(tile.plan, Exception):
                why = (
                    f"reads {', '.join(exposed)}, which no gate publishes"
                    if exposed
                    else f"is not checked: {tile.plan}"
                )
                details = {"dashboard": dashboard.name, "page": tile.widget.page, "widget": tile.widget.name}
                subject, owner = f"{dashboard.name}: {tile.widget.title}", project.settings.owner_of(dashboard.name)
                yield Concern("unprotected", subject, f"It {why}.", owner, {**details, "tables": exposed})
