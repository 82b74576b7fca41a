"""What staged rows would do to a widget, and which tables could be to blame."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from datetime import date

from dashboard_monitor.collect.showing import Shown
from dashboard_monitor.dashboards.loading import Dashboards
from dashboard_monitor.dashboards.model import (
    Compiled,
    Dashboard,
    Tile,
    default_sources,
)
from dashboard_monitor.engines.calls import CALL
from dashboard_monitor.gate.gate import Gate
from dashboard_monitor.lineage.calls import unknown_calls
from dashboard_monitor.model.definitions import Definition
from dashboard_monitor.model.observations import Observation
from dashboard_monitor.model.past import underlying
from dashboard_monitor.model.results import Breach, Result, Subject
from dashboard_monitor.model.runs import Outcome
from dashboard_monitor.model.series import Context, View
from dashboard_monitor.night.rule_holds import dataset_label
from dashboard_monitor.project.rules import FlagType, Severity
from dashboard_monitor.queries.sources import Source

WidgetKey = tuple[str | None, str | None, str | None, Context]


@dataclass(frozen=True)
class Harm:
    tables: Collection[str]
    """Those that could be to blame."""
    dashboard: str | None
    tile: str | None
    before: str | None
    after: str | None
    why: str
    severity: Severity = Severity.CRITICAL
    sql: str | None = None
    outcome: Outcome = Outcome.FAILED
    night: date | None = None
    """The night that is at fault, if it is an earlier one."""
    breach: Breach | None = None

    def __str__(self) -> str:
        change = f" would go from {self.before} to {self.after}" if self.before and self.after else ""
        place = " on ".join(filter(None, [self.tile, self.dashboard]))
        if self.night:
            shown = f" would be {self.after}" if self.after else ""
            return f"for the night of {self.night}, {place}{shown}: {self.why}"
        return f"{place}{change}: {self.why}" if place else self.why


def broken_widgets(gate: Gate, before: dict[WidgetKey, Shown], after: dict[WidgetKey, Shown]) -> Iterator[Harm]:
    # A viewer may be new tonight, or the list of viewers may be what broke.
    for_anyone = {key[:3]: shown for key, shown in before.items() if shown.computes}
    for key, shown in after.items():
        was = before.get(key) or for_anyone.get(key[:3])
        if not shown.computes and was and was.computes:
            tile = shown.compiled
            yield Harm(
                tile.tables,
                tile.widget.dashboard,
                tile.name,
                str(was),
                str(shown),
                str(shown.error),
                sql=_sql(gate, tile),
            )


def _sql(gate: Gate, widget: Compiled) -> str | None:
    """Its own statement or, if it no longer compiles, its dataset's."""
    now = gate.project.settings.viewed_at(gate.night)
    return widget.sql(now) or (widget.source.runnable(widget.source.sql, now) if widget.source else None)


def harms_of(
    gate: Gate,
    dashboards: Dashboards,
    flag: Result,
    before: dict[WidgetKey, Shown],
    after: dict[WidgetKey, Shown],
    totals: Mapping[View, Observation],
) -> list[Harm]:
    """One for each blocking rule that it breaks. If it is suppressed, what would have held the table otherwise.

    `totals` are of the flag's night.
    """
    if flag.outcome is Outcome.ERROR:
        by_rule = {flag.rule or "": _unjudged(gate, dashboards, flag)}
    else:
        by_rule = {rule: _flagged(gate, dashboards.readable, flag, rule, before, after) for rule in flag.blocking_rules}
    harms = [replace(harm, breach=_breach(flag, rule, totals.get(flag.series.view))) for rule, harm in by_rule.items()]
    if flag.date != gate.night:
        harms = [replace(harm, night=flag.date, before=None, after=flag.display) for harm in harms]
    if flag.suppressed:
        why = f"{harms[0].why.removesuffix('.')}. The suppression {flag.suppression} lets that through"
        return [replace(harms[0], why=why)]
    return harms


def _breach(flag: Result, rule: str, total: Observation | None) -> Breach:
    subject = Subject(**{each.name: getattr(flag, each.name) for each in fields(Subject)})
    breach = Breach(rule=rule, night=flag.date, subject=subject, was_evaluated=flag.outcome is not Outcome.ERROR)
    if total is None:
        return breach
    # A chart's total is of its first measure, which says nothing of the others.
    anatomy = total.definition.anatomy if underlying(flag.series) == total.series else None
    formula, fingerprint = anatomy.formula if anatomy else None, total.definition.fingerprint
    return replace(breach, period=total.period, grain=total.grain, formula=formula, fingerprint=fingerprint)


def _flagged(
    gate: Gate,
    dashboards: Sequence[Dashboard],
    flag: Result,
    rule: str,
    before: dict[WidgetKey, Shown],
    after: dict[WidgetKey, Shown],
) -> Harm:
    source = default_sources(dashboards, gate.project.settings).get((flag.dashboard or "", flag.dataset or ""))
    key = flag.dashboard, flag.page, flag.widget, flag.series.context
    tables = {
        *(source.tables if isinstance(source, Source) else ()),
        *(after[key].compiled.tables if key in after else ()),
    }
    if flag.type is FlagType.CONSISTENCY:
        # The flag names one of the tiles that disagree, and the other may be the one that moved.
        for tile, widget in ((shown.compiled, shown.compiled.widget) for shown in after.values()):
            if gate.project.metrics.governing(widget.dashboard, widget.page, widget.name, widget.title) == flag.metric:
                tables.update(tile.tables)
    subject = after[key].compiled.name if key in after else flag.title or dataset_label(flag.dataset)
    is_its_value = key in after and isinstance(after[key].compiled, Tile)
    old, new = (str(each[key]) if key in each and is_its_value else None for each in (before, after))
    # The message is about the most severe rule's limits alone.
    why = f"it breaks the rule {rule}." + (f" {flag.message}" if rule == flag.rule else "")
    return Harm(tables, flag.dashboard, subject, old, new, why, flag.severity, flag.sql)


def _unjudged(gate: Gate, dashboards: Dashboards, error: Result) -> Harm:
    """It stands against whatever its place reads, and where that cannot be told, against all that it may read."""
    sources = default_sources(dashboards.readable, gate.project.settings)
    reads = {place: source.tables for place, source in sources.items() if isinstance(source, Source)}
    for caller, calls in unknown_calls(dashboards.readable, gate.project.settings, gate.views.known).items():
        reads[caller] = reads.get(caller, frozenset()) | calls
    if error.dashboard is None:
        tables = set[str]().union(*reads.values(), *(_last_read(gate, name) for name in dashboards.problems))
    elif (place := (error.dashboard, error.dataset or "")) in reads:
        tables = set(reads[place])
    else:
        tables = _last_read(gate, error.dashboard)
    subject = error.title or (error.dataset and dataset_label(error.dataset))
    why = f"the blocking rule {error.rule} cannot be evaluated: {error.message}"
    blamed = gate.medallion if gate.lineage.unknown(tables) else tables
    return Harm(blamed, error.dashboard, subject, None, None, why, error.severity, outcome=Outcome.ERROR)


def _last_read(gate: Gate, dashboard: str) -> set[str]:
    """The tables that it has been seen to read, or all of them if it never was."""
    seen = gate.ledger.select(Definition, dashboard=dashboard)
    # A definition does not list its calls, so the functions of unknown lineage are sought in its SQL.
    sql = " ".join(piece for definition in seen for piece in definition.sql_pieces).lower().replace("`", "")
    calls = {name for name in gate.views.known if name.endswith(CALL) and name.rpartition(".")[2][:-1] in sql}
    return {table for definition in seen for table in definition.tables} | calls or set(gate.medallion)
