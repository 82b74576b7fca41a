"""Whether a night left anything over that another try could finish."""

from datetime import date

from dashboard_monitor.gate.hold_status import quarantines
from dashboard_monitor.ledger.holds import in_force, last_gated_night, open_holds
from dashboard_monitor.ledger.ledger import Ledger
from dashboard_monitor.ledger.nights import changed_since_monitored, gate_results
from dashboard_monitor.lineage.tables import load_medallion
from dashboard_monitor.model.gate import HoldEvent, Progress, Publication
from dashboard_monitor.model.results import BUILD, Result
from dashboard_monitor.project.folder import Project
from dashboard_monitor.project.routing import Action
from dashboard_monitor.project.tables import Layer


def late_inputs(ledger: Ledger, night: date) -> list[Result]:
    return [result for result in gate_results(ledger, night) if result.is_late]


def unfinished_tables(project: Project, ledger: Ledger, night: date) -> list[str]:
    """Those that were neither published nor held that night, as when its run was killed."""
    publications = ledger.select(Publication, night, night)
    reached = {*in_force(publications), *(event.table for event in ledger.select(HoldEvent, night, night))}
    ended = {each.published_at for each in publications if each.progress is not Progress.BEGUN}
    reached -= {each.table for each in publications if each.published_at not in ended and not each.is_rollback}
    return [name for name, table in load_medallion(project).items() if table.is_staged and name not in reached]


def _failed_builds(ledger: Ledger, night: date) -> list[Result]:
    """A bronze table that nothing is built from has no hold to show it."""
    return [result for result in gate_results(ledger, night) if result.rule == BUILD and result.tripped]


def awaits_replay(project: Project, ledger: Ledger, night: date) -> bool:
    """Whether the night should be tried again without being asked."""
    medallion = load_medallion(project)
    held = [stops[-1] for name, stops in open_holds(medallion, ledger).items() if medallion[name].is_built]
    paused = any(each.action is not Action.CONTINUE for each in held)
    paused = paused or any(
        project.routing.action(each.severity) is not Action.CONTINUE
        for each in _failed_builds(ledger, night)
        if each.table in medallion and medallion[each.table].layer is Layer.BRONZE
    )
    return paused or bool(late_inputs(ledger, night) or unfinished_tables(project, ledger, night))


def night_to_replay(project: Project, ledger: Ledger) -> date | None:
    """The last night, if anything at all is left over from it."""
    night = last_gated_night(ledger)
    is_unmonitored = any(each.date == night for each in changed_since_monitored(ledger))
    left = is_unmonitored or open_holds(load_medallion(project), ledger) or quarantines(ledger)
    return night if night and (left or _failed_builds(ledger, night) or awaits_replay(project, ledger, night)) else None
