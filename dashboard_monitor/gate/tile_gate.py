"""The tile gate: what the dashboards would show if the staged rows were published."""

import json
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta

from dashboard_monitor.collect.kpis import Reading, collect_kpis
from dashboard_monitor.collect.running import Runner
from dashboard_monitor.dashboards.display import display
from dashboard_monitor.dashboards.lakeview.model import Dashboard
from dashboard_monitor.dashboards.lakeview.tiles import Tile, compile_tiles
from dashboard_monitor.dashboards.loading import Dashboards, load_dashboards
from dashboard_monitor.errors import QueryError
from dashboard_monitor.gate.checks import TILE_GATE
from dashboard_monitor.gate.objections import Evidence
from dashboard_monitor.gate.redirect import Redirected
from dashboard_monitor.gate.state import Gate, in_force
from dashboard_monitor.ledger.records.base import Outcome, utc_now
from dashboard_monitor.ledger.records.gating import Build, Publication, Verdict
from dashboard_monitor.ledger.records.monitoring import Flag
from dashboard_monitor.model.wording import counted
from dashboard_monitor.night.preview import blocking_flags
from dashboard_monitor.project.rules import FlagType, Severity
from dashboard_monitor.queries.sources import Source, default_sources
from dashboard_monitor.sql.names import quote_dotted, same_table

_MOST_TOLD = 3

_Key = tuple[str | None, ...]


@dataclass(frozen=True)
class _Shown:
    tile: Tile
    reading: Reading | QueryError

    @property
    def computes(self) -> bool:
        return isinstance(self.reading, Reading)

    def __str__(self) -> str:
        return display(self.reading.value, self.tile.encoding) if isinstance(self.reading, Reading) else "an error"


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

    def __str__(self) -> str:
        change = f" would go from {self.before} to {self.after}" if self.before and self.after else ""
        return f"{self.tile} on {self.dashboard}{change}: {self.why}"


def judge_tiles(gate: Gate, builds: list[Build]) -> list[Verdict]:
    dashboards, names = load_dashboards(gate.project), [build.table for build in builds]
    view = Redirected(gate.warehouse, _about_to_go(gate) | {build.table: build.written_to for build in builds})
    after = _show(gate, dashboards.readable, Runner(view, gate.project.settings.viewed_at(gate.night)), names)
    flags = blocking_flags(gate.project, gate.ledger, view, gate.night)
    harms: list[_Harm] = []
    if flags or not all(shown.computes for shown in after.values()):
        before = _before(gate, dashboards.readable, names)
        harms += _broken(before, after)
        harms += (_flagged(gate, dashboards.readable, flag, before, after) for flag in flags)
    return [_verdict(gate, build, dashboards, list(after.values()), harms) for build in builds]


def _about_to_go(gate: Gate) -> dict[str, str]:
    """Tonight's other staged tables that have passed, so that no tile is compared with one that is a night behind."""
    evidence = Evidence(gate, [])
    return {
        name: build.written_to
        for name, build in evidence.builds.items()
        if name in gate.medallion and gate.medallion[name].is_staged and not any(evidence.failures(name, build.version))
    }


def _reads(tables: Collection[str], names: Collection[str]) -> bool:
    return any(same_table(table, name) for table in tables for name in names)


def _show(gate: Gate, dashboards: Sequence[Dashboard], runner: Runner, names: Collection[str]) -> dict[_Key, _Shown]:
    tiles = [tile for each in dashboards for tile in compile_tiles(each, gate.project.settings, runner.describe)]
    readings = collect_kpis([tile for tile in tiles if _reads(tile.tables, names)], runner)
    return {tile.key: _Shown(tile, reading) for tile, reading in readings.items()}


def _before(gate: Gate, dashboards: Sequence[Dashboard], names: Collection[str]) -> dict[_Key, _Shown]:
    """The published rows as they looked on their own night, since a tile of yesterday's rows is blank by now."""
    published = in_force(gate.ledger.select(Publication, None, gate.night, table=names)).values()
    night = max((each.date for each in published), default=gate.night - timedelta(days=1))
    then, now = (
        _show(gate, dashboards, Runner(gate.warehouse, gate.project.settings.viewed_at(each)), names)
        for each in (night, gate.night)
    )
    return now | {key: shown for key, shown in then.items() if shown.computes}


def _broken(before: dict[_Key, _Shown], after: dict[_Key, _Shown]) -> Iterator[_Harm]:
    for key, shown in after.items():
        if not shown.computes and key in before and before[key].computes:
            tile = shown.tile
            yield _Harm(tile.tables, tile.dashboard, _title(tile), str(before[key]), str(shown), str(shown.reading))


def _title(tile: Tile) -> str:
    return f"{tile.counter.title} ({tile.parameter_set})" if tile.parameter_set else tile.counter.title


def _flagged(
    gate: Gate, dashboards: Sequence[Dashboard], flag: Flag, before: dict[_Key, _Shown], after: dict[_Key, _Shown]
) -> _Harm:
    source = default_sources(dashboards, gate.project.settings).get((flag.dashboard or "", flag.dataset or ""))
    key = flag.dashboard, flag.page, flag.widget, flag.parameter_set
    tables = {*(source.tables if isinstance(source, Source) else ()), *(after[key].tile.tables if key in after else ())}
    if flag.type is FlagType.CONSISTENCY:
        # The flag names one of the tiles that disagree, and the other may be the one that moved.
        tiles = [shown.tile for shown in after.values()]
        metrics = [metric for metric in gate.project.metrics.values() if metric.covers(*key[:3], flag.title)]
        alike = [t for t in tiles if any(metric.covers(*t.key[:3], t.counter.title) for metric in metrics)]
        tables.update(table for tile in alike for table in tile.tables)
    subject = _title(after[key].tile) if key in after else flag.title or f"The dataset {flag.dataset}"
    old, new = (str(each[key]) if key in each else None for each in (before, after))
    why = f"it breaks the rule {flag.rule}. {flag.message}"
    return _Harm(tables, flag.dashboard, subject, old, new, why, flag.severity, flag.sql)


def _verdict(gate: Gate, build: Build, dashboards: Dashboards, shown: list[_Shown], harms: list[_Harm]) -> Verdict:
    own = [each for each in shown if _reads(each.tile.tables, [build.table])]
    harms = [harm for harm in harms if _reads(harm.tables, [build.table])]
    working = sum(each.computes for each in own)
    rows: list[dict[str, str | None]] = [
        {"dashboard": h.dashboard, "tile": h.tile, "before": h.before, "after": h.after, "why": h.why} for h in harms
    ]
    if harms:
        more = [f"and {len(harms) - _MOST_TOLD} more"] if harms[_MOST_TOLD:] else []
        outcome, notes = Outcome.FAILED, [*map(str, harms[:_MOST_TOLD]), *more]
    else:
        outcome = Outcome.PASSED if working and not dashboards.problems else Outcome.NOT_EVALUATED
        notes = [counted(working, "tile computes", "tiles compute") if own else "no tile reads it"]
        notes += [counted(len(own) - working, "was already broken", "were already broken")] * (working < len(own))
        notes += [f"{name} could not be read" for name in dashboards.problems]
        rows = [{"dashboard": each.tile.dashboard, "tile": _title(each.tile), "after": str(each)} for each in own]
    return Verdict(
        date=gate.night,
        table=build.table,
        version=build.version,
        check=TILE_GATE,
        blocking=True,
        severity=max((harm.severity for harm in harms), key=lambda each: each.rank, default=Severity.CRITICAL),
        owner=gate.medallion[build.table].spec.owner,
        outcome=outcome,
        message="; ".join(notes),
        offending_rows=len(harms),
        sample=json.dumps(rows),
        sql=next((harm.sql for harm in harms if harm.sql), f"SELECT * FROM {quote_dotted(build.written_to)}"),
        checked_at=utc_now(),
    )
