"""The tile gate: what the dashboards would show if the staged rows were published."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta

from dashboard_monitor.collect.describing import describe_ahead
from dashboard_monitor.collect.running import Runner
from dashboard_monitor.collect.showing import Shown, collect_shown
from dashboard_monitor.collect.viewers import Viewers
from dashboard_monitor.dashboards.loading import Dashboards, load_dashboards
from dashboard_monitor.dashboards.model import (
    Compiled,
    Dashboard,
    Tile,
    compile_widgets,
    default_sources,
)
from dashboard_monitor.gate.checks import TILE_GATE
from dashboard_monitor.gate.gate import Gate
from dashboard_monitor.gate.objections import AuditRecord
from dashboard_monitor.gate.redirect import Redirected
from dashboard_monitor.ledger.holds import in_force
from dashboard_monitor.model.definitions import Definition
from dashboard_monitor.model.gate import Build, Publication
from dashboard_monitor.model.results import Result
from dashboard_monitor.model.runs import Outcome
from dashboard_monitor.model.series import Context
from dashboard_monitor.model.values import Plain
from dashboard_monitor.model.wording import out_of
from dashboard_monitor.night.preview import blocking_flags
from dashboard_monitor.night.rule_holds import breaks, cannot_be_evaluated, dataset_label
from dashboard_monitor.project.rules import FlagType, Severity
from dashboard_monitor.queries.sources import Source

_MOST_TOLD = 3

_Key = tuple[str | None, str | None, str | None, Context]


@dataclass(frozen=True)
class _Harm:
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

    def __str__(self) -> str:
        change = f" would go from {self.before} to {self.after}" if self.before and self.after else ""
        place = " on ".join(filter(None, [self.tile, self.dashboard]))
        return f"{place}{change}: {self.why}" if place else self.why


def judge_tiles(gate: Gate, builds: list[Build]) -> list[Result]:
    dashboards, names = load_dashboards(gate.project), [build.table for build in builds]
    view = Redirected(gate.warehouse, gate.views, _about_to_go(gate) | {b.table: b.written_to for b in builds})
    after = _show(gate, dashboards.readable, Runner(view, gate.project.settings.viewed_at(gate.night)), names)
    readers = {each.compiled.widget.dashboard for each in after.values()} | _may_read(gate, dashboards.readable, names)
    flags = blocking_flags(gate.project, gate.ledger, view, gate.night, readers)
    lifted = [_lifted(gate, dashboards, each, after) for each in flags if each.suppressed]
    flags = [each for each in flags if not each.suppressed]
    unjudged = [_unjudged(gate, dashboards, each) for each in flags if each.outcome is Outcome.ERROR]
    flags = [each for each in flags if each.outcome is not Outcome.ERROR]
    harms: list[_Harm] = []
    if flags or not all(shown.computes for shown in after.values()):
        before = _before(gate, dashboards.readable, names)
        harms += _broken(gate, before, after)
        harms += (
            _flagged(gate, dashboards.readable, flag, rule, before, after)
            for flag in flags
            for rule in flag.blocking_rules
        )
    harms = [replace(harm, sql=view.on_staged_rows(harm.sql)) if harm.sql else harm for harm in harms]
    return [_result(gate, build, dashboards, list(after.values()), harms + unjudged, lifted) for build in builds]


def _about_to_go(gate: Gate) -> dict[str, str]:
    """Tonight's other staged tables that have passed, so that no tile is compared with one that is a night behind."""
    record = AuditRecord(gate, [])
    return {
        name: build.written_to
        for name, build in record.builds.items()
        if name in gate.medallion and gate.medallion[name].is_staged and not any(record.failures(name, build.version))
    }


def _reads(gate: Gate, tables: Collection[str], names: Collection[str]) -> bool:
    return not gate.lineage.read_by(tables).isdisjoint(names)


def _may_read(gate: Gate, dashboards: Sequence[Dashboard], names: Collection[str]) -> set[str]:
    """The dashboards that have a dataset which reads these tables, or of which that cannot be told."""
    return {
        dashboard
        for (dashboard, _), source in default_sources(dashboards, gate.project.settings).items()
        if not isinstance(source, Source) or _reads(gate, source.tables, names) or gate.lineage.unknown(source.tables)
    }


def _show(gate: Gate, dashboards: Sequence[Dashboard], runner: Runner, names: Collection[str]) -> dict[_Key, Shown]:
    settings = gate.project.settings
    # Compiled once without the warehouse, so that no other dashboard's datasets are described.
    roughly = compile_widgets(dashboards, settings)
    readers = {each.widget.dashboard for each in roughly if _reads(gate, each.tables, names)}
    dashboards = [each for each in dashboards if each.name in readers]
    describe_ahead(runner, dashboards, settings, (each for each in roughly if each.widget.dashboard in readers))
    widgets = [
        each for each in compile_widgets(dashboards, settings, runner.describe) if _reads(gate, each.tables, names)
    ]
    shown = collect_shown(Viewers(settings, runner).views_of(widgets), runner, settings.max_marks)
    return {_key(each.compiled): each for each in shown}


def _key(compiled: Compiled) -> _Key:
    return compiled.widget.dashboard, compiled.widget.page, compiled.widget.name, compiled.context


def _before(gate: Gate, dashboards: Sequence[Dashboard], names: Collection[str]) -> dict[_Key, Shown]:
    """The published rows as they looked on their own night, since a tile of yesterday's rows is blank by now."""
    published = in_force(gate.ledger.select(Publication, None, gate.night, table=names)).values()
    night = max((each.date for each in published), default=gate.night - timedelta(days=1))
    then, now = (
        _show(gate, dashboards, Runner(gate.warehouse, gate.project.settings.viewed_at(each)), names)
        for each in (night, gate.night)
    )
    return now | {key: shown for key, shown in then.items() if shown.computes}


def _broken(gate: Gate, before: dict[_Key, Shown], after: dict[_Key, Shown]) -> Iterator[_Harm]:
    # A viewer may be new tonight, or the list of viewers may be what broke.
    for_anyone = {key[:3]: shown for key, shown in before.items() if shown.computes}
    for key, shown in after.items():
        was = before.get(key) or for_anyone.get(key[:3])
        if not shown.computes and was and was.computes:
            tile = shown.compiled
            yield _Harm(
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


def _flagged(
    gate: Gate,
    dashboards: Sequence[Dashboard],
    flag: Result,
    rule: str,
    before: dict[_Key, Shown],
    after: dict[_Key, Shown],
) -> _Harm:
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
    why = f"{breaks(rule)} {flag.message}" if rule == flag.rule else breaks(rule)
    return _Harm(tables, flag.dashboard, subject, old, new, why, flag.severity, flag.sql)


def _unjudged(gate: Gate, dashboards: Dashboards, error: Result) -> _Harm:
    """It stands against whatever its place reads, and where that cannot be told, against all that it may read."""
    sources = default_sources(dashboards.readable, gate.project.settings)
    reads = {place: source.tables for place, source in sources.items() if isinstance(source, Source)}
    if error.dashboard is None:
        tables = set[str]().union(*reads.values(), *(_last_read(gate, name) for name in dashboards.problems))
    elif (place := (error.dashboard, error.dataset or "")) in reads:
        tables = set(reads[place])
    else:
        tables = _last_read(gate, error.dashboard)
    subject = error.title or (error.dataset and dataset_label(error.dataset))
    why = f"{cannot_be_evaluated(error.rule or '')} {error.message}"
    blamed = gate.medallion if gate.lineage.unknown(tables) else tables
    return _Harm(blamed, error.dashboard, subject, None, None, why, error.severity, outcome=Outcome.ERROR)


def _lifted(gate: Gate, dashboards: Dashboards, flag: Result, after: dict[_Key, Shown]) -> _Harm:
    """What would have held the table, had no suppression named its rule."""
    if flag.outcome is Outcome.ERROR:
        harm = _unjudged(gate, dashboards, flag)
    else:
        harm = _flagged(gate, dashboards.readable, flag, flag.blocking_rules[0], {}, after)
    return replace(harm, why=f"{harm.why.removesuffix('.')}. The suppression {flag.suppression} lets that through")


def _last_read(gate: Gate, dashboard: str) -> set[str]:
    """The tables that it has been seen to read, or all of them if it never was."""
    seen = gate.ledger.select(Definition, dashboard=dashboard)
    return {table for definition in seen for table in definition.tables} or set(gate.medallion)


def _told(harms: Sequence[_Harm]) -> list[str]:
    more = [f"and {len(harms) - _MOST_TOLD} more"] if harms[_MOST_TOLD:] else []
    return [*map(str, harms[:_MOST_TOLD]), *more]


def _result(
    gate: Gate, build: Build, dashboards: Dashboards, shown: list[Shown], harms: list[_Harm], lifted: list[_Harm]
) -> Result:
    own = [each for each in shown if _reads(gate, each.compiled.tables, [build.table])]
    harms = [harm for harm in harms if _reads(gate, harm.tables, [build.table])]
    working = sum(each.computes for each in own)
    rows: list[dict[str, Plain]] = [
        {"dashboard": h.dashboard, "tile": h.tile, "before": h.before, "after": h.after, "why": h.why} for h in harms
    ]
    if harms:
        outcome, notes = harms[0].outcome, _told(harms)
    else:
        sources = default_sources(dashboards.readable, gate.project.settings).values()
        unknown = gate.lineage.unknown(name for each in sources if isinstance(each, Source) for name in each.tables)
        outcome = Outcome.PASSED if working and not dashboards.problems and not unknown else Outcome.NOT_EVALUATED
        nothing = "no widget is known to read it" if unknown else "no widget reads it"
        notes = [f"{out_of(working, len(own), 'widget')} computed" if own else nothing]
        notes += [f"the other {len(own) - working:,} did not compute before either"] * (working < len(own))
        notes += [f"{name} could not be read" for name in dashboards.problems]
        notes += [f"the lineage of {name} is not known" for name in unknown]
        notes += _told([harm for harm in lifted if _reads(gate, harm.tables, [build.table])])
        rows = [
            {"dashboard": each.compiled.widget.dashboard, "tile": each.compiled.name, "after": str(each)}
            for each in own
        ]
    return gate.result(
        build.table,
        version=build.version,
        rule=TILE_GATE,
        blocking=True,
        severity=max((harm.severity for harm in harms), key=lambda each: each.rank, default=Severity.CRITICAL),
        owner=gate.medallion[build.table].spec.owner,
        outcome=outcome,
        message="; ".join(notes),
        offending_rows=len(harms),
        sample=tuple(rows),
        sql=next((harm.sql for harm in harms if harm.sql), None),
    )
