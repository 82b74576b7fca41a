"""What a release would do to the dashboards, found by computing them on the held rows."""

from collections.abc import Iterable, Sequence
from datetime import date, timedelta
from typing import NamedTuple

from dashboard_monitor.collect.observer import Collected
from dashboard_monitor.dashboards.loading import load_dashboards
from dashboard_monitor.gate.gate import Gate
from dashboard_monitor.gate.redirect import Redirected
from dashboard_monitor.gate.tile_gate import judge_tiles, may_read
from dashboard_monitor.ledger.holds import open_holds
from dashboard_monitor.ledger.ledger import Ledger
from dashboard_monitor.ledger.nights import NO_DIMENSIONS
from dashboard_monitor.model.gate import Build
from dashboard_monitor.model.observations import Observation, Standing
from dashboard_monitor.model.past import PeriodValue, underlying
from dashboard_monitor.model.results import Result
from dashboard_monitor.model.runs import WIDGET_STAGES, Outcome, Stage
from dashboard_monitor.model.series import Series, slice_name
from dashboard_monitor.model.wording import counted, listed
from dashboard_monitor.night.collection import past_before
from dashboard_monitor.night.preview import under_every_rule
from dashboard_monitor.project.rules import FlagType, Severity

_LONGEST_HOLD = timedelta(days=60)
"""How far back a widget's last judged value is looked for."""


class Change(NamedTuple):
    """Of a tile, or of one measure of a chart."""

    dashboard: str
    name: str
    judged: str
    """What it showed when it was last judged, if it ever was."""
    after: str


class Trial(NamedTuple):
    tiles: list[Result]
    """What the tile gate would make of each table."""
    flags: list[Result]
    """Those above info that the rules would raise on what reads the tables, worst first."""
    changes: list[Change]
    left_out: list[str]
    """The widgets that also read a table which stays held, so that no rule would judge them."""


def try_rows(gate: Gate, builds: list[Build]) -> Trial:
    """It records nothing."""
    copies = {build.table: build.written_to for build in builds}
    view, held = Redirected(gate.warehouse, gate.views, copies), open_holds(gate.medallion, gate.ledger).keys() - copies
    readers = may_read(gate, load_dashboards(gate.project).readable, copies)
    preview = under_every_rule(gate.project, gate.ledger, view, gate.night, readers, held)
    seen = [each for each in preview.collected if isinstance(each, Observation)]
    own = [each for each in seen if not gate.lineage.read_by(each.definition.tables).isdisjoint(copies)]
    entities = {each.series.entity for each in own}
    totals = [each for each in own if each.stage in WIDGET_STAGES and not each.series.dimensions]
    raised = (each for each in preview.flags if each.outcome is Outcome.FAILED and not each.suppressed)
    # Of two tiles that disagree, the flag may name the one that did not move.
    flags = [each for each in raised if each.series.entity in entities or each.type is FlagType.CONSISTENCY]
    return Trial(
        judge_tiles(gate, builds),
        [each for each in flags if each.severity is not Severity.INFO],
        _changes(gate.ledger, gate.night, totals, preview.collected),
        [f"{each.name} on {each.dashboard}" for each in totals if each.standing is Standing.HELD],
    )


def _changes(ledger: Ledger, night: date, totals: Sequence[Observation], found: Sequence[Collected]) -> list[Change]:
    if not totals:
        return []
    entities, per = {each.series.entity for each in totals}, ["entity", "parameter_set", "viewer", "measure"]
    where = {"stage": WIDGET_STAGES, "standing": Standing.OBSERVED, "status": "ok", "dimensions": NO_DIMENSIONS}
    latest = ledger.latest(Observation, per, night - _LONGEST_HOLD, night, None, entity=entities, **where)
    last, nights = {each.series: each for each in latest}, {each.date for each in latest}
    marks = ledger.current(Observation, None, night, stage=Stage.CHARTS, entity=entities, date=nights) if nights else []
    recorded = _by_total([*marks, *past_before(ledger, night, entities)])
    staged, changes = _by_total(each for each in found if each.stage is Stage.CHARTS), []
    for total in totals:
        then, was, now = last.get(total.series), recorded.get(total.series, []), staged.get(total.series, [])
        had, has = _marks(was, then.date) if then else [], _marks(now, night)
        # Only the periods that changed are collected, so the recorded ones stand for the rest.
        after = _in_words(total, has, [*was, *now] if total.is_evidence else [])
        if then and total.status == "ok" and not total.omits_marks:
            after += f", without {listed(lost)}" if (lost := [each for each in had if each not in has]) else ""
            after += f", now with {listed(new)}" if (new := [each for each in has if each not in had]) else ""
        judged = f"{_in_words(then, had, was)} on {then.date}" if then else ""
        changes.append(Change(total.dashboard, total.name, judged, after))
    return changes


def _by_total(rows: Iterable[Collected]) -> dict[Series, list[Collected]]:
    found: dict[Series, list[Collected]] = {}
    for row in rows:
        found.setdefault(underlying(row.series), []).append(row)
    return found


def _marks(rows: Iterable[Collected], night: date) -> list[str]:
    """Their names, in a chart that is not over time."""
    marks = (each.series.dimensions for each in rows if isinstance(each, Observation) and each.date == night)
    return [" / ".join(slice_name(member) for _, member in each) for each in marks if each]


def _in_words(total: Observation, marks: Sequence[str], rows: Iterable[Collected]) -> str:
    if total.status != "ok":
        return "an error"
    periods = {each.first_day: each for each in rows if isinstance(each, PeriodValue) and not each.series.dimensions}
    if total.grain and (shown := [day for day, each in periods.items() if each.value is not None]):
        newest = f"{total.show_exactly(periods[max(shown)].value)} for {total.grain.in_words(max(shown))}"
        return f"{total.display} in all ({newest})"
    return f"{total.display} over {counted(len(marks), 'mark')}" if marks else total.display or ""
