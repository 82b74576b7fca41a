"""The tile gate: what the dashboards would show if the staged rows were published."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import date, timedelta
from functools import partial

from dashboard_monitor.collect.describing import describe_ahead
from dashboard_monitor.collect.running import Runner
from dashboard_monitor.collect.showing import Shown, collect_shown
from dashboard_monitor.collect.viewers import Viewers
from dashboard_monitor.dashboards.loading import Dashboards, load_dashboards
from dashboard_monitor.dashboards.model import (
    Compiled,
    Dashboard,
    compile_widgets,
    default_sources,
)
from dashboard_monitor.gate.checks import TILE_GATE
from dashboard_monitor.gate.earlier_tiles import judge_earlier_tiles
from dashboard_monitor.gate.gate import Gate
from dashboard_monitor.gate.harms import Harm, WidgetKey, broken_widgets, harms_of
from dashboard_monitor.gate.hold_review import refusals
from dashboard_monitor.gate.objections import AuditRecord
from dashboard_monitor.gate.redirect import Redirected
from dashboard_monitor.gate.standing_holds import standing_holds
from dashboard_monitor.gate.uncompared import doubts
from dashboard_monitor.gate.unseen_nights import Findings, in_words
from dashboard_monitor.ledger.holds import in_force, night_of_rows
from dashboard_monitor.lineage.calls import unknown_calls
from dashboard_monitor.model.gate import Build, Publication
from dashboard_monitor.model.results import Result
from dashboard_monitor.model.runs import Outcome
from dashboard_monitor.model.values import Plain
from dashboard_monitor.model.wording import out_of
from dashboard_monitor.night.earlier_nights import totals_in
from dashboard_monitor.night.preview import Published, under_blocking_rules, under_every_rule
from dashboard_monitor.project.rules import Severity
from dashboard_monitor.queries.sources import Source

_MOST_TOLD = 3


def judge_tiles(gate: Gate, builds: list[Build]) -> list[Result]:
    """Tonight, and under blocking rules each earlier night that these rows would show for the first time."""
    dashboards, names = load_dashboards(gate.project), [build.table for build in builds]
    view = Redirected(gate.warehouse, gate.views, _about_to_go(gate) | {b.table: b.written_to for b in builds})
    after = _show(gate, dashboards.readable, Runner(view, gate.project.settings.viewed_at(gate.night)), names)
    readers = {each.compiled.widget.dashboard for each in after.values()} | may_read(gate, dashboards.readable, names)
    published = Published(gate.warehouse, partial(_last_published, gate, names))
    preview = under_blocking_rules(gate.project, gate.ledger, view, gate.night, readers, published)
    flags = sorted(preview.blocking_flags if preview else [], key=lambda flag: flag.outcome is Outcome.ERROR)
    has_moved = any(flag.outcome is not Outcome.ERROR and not flag.suppressed for flag in flags)
    is_broken = not all(shown.computes for shown in after.values())
    before = _before(gate, dashboards.readable, names) if has_moved or is_broken else {}
    holds = {name: standing_holds(gate, name) for name in names}
    broken, unseen = list(broken_widgets(gate, before, after)), judge_earlier_tiles(gate, builds, preview, holds)
    seen = preview
    if not preview and any(holds.values()):
        # No blocking rule covers these dashboards any more. Whether that was decided depends on what they still show.
        seen = under_every_rule(gate.project, gate.ledger, view, gate.night, readers, ())
    tonight = {gate.night: totals_in(seen.collected) if seen else {}}
    results = []
    for build in builds:
        earlier, harms, lifted = unseen[build.table], list(broken), list[Harm]()
        totals = earlier.totals | tonight
        for flag in (*flags, *earlier.faults):
            if flag.suppressed:
                lifted += harms_of(gate, dashboards, flag, {}, after, totals.get(flag.date, {}))
            else:
                harms += harms_of(gate, dashboards, flag, before, after, totals.get(flag.date, {}))
        comparisons = [*(preview.judged.comparisons if preview else ()), *earlier.comparisons]
        unanswered = refusals(gate, build.table, holds[build.table], totals, comparisons)
        for refusal in filter(None, [earlier.refusal, *unanswered]):
            harms.append(Harm([build.table], None, None, None, None, refusal, outcome=Outcome.ERROR))
        harms = [replace(harm, sql=view.on_staged_rows(harm.sql)) if harm.sql else harm for harm in harms]
        uncompared = list(doubts(gate, build.table, comparisons))
        results.append(_result(gate, build, dashboards, list(after.values()), harms, lifted, earlier, uncompared))
    return results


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


def may_read(gate: Gate, dashboards: Sequence[Dashboard], names: Collection[str]) -> set[str]:
    """The dashboards that have a dataset which reads these tables, or of which that cannot be told."""
    calling = {dashboard for dashboard, _ in unknown_calls(dashboards, gate.project.settings, gate.views.known)}
    return calling | {
        dashboard
        for (dashboard, _), source in default_sources(dashboards, gate.project.settings).items()
        if not isinstance(source, Source) or _reads(gate, source.tables, names) or gate.lineage.unknown(source.tables)
    }


def _show(
    gate: Gate, dashboards: Sequence[Dashboard], runner: Runner, names: Collection[str]
) -> dict[WidgetKey, Shown]:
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


def _key(compiled: Compiled) -> WidgetKey:
    return compiled.widget.dashboard, compiled.widget.page, compiled.widget.name, compiled.context


def _last_published(gate: Gate, names: Collection[str]) -> date | None:
    published = in_force(gate.ledger.select(Publication, None, gate.night, table=names)).values()
    return max(filter(None, (night_of_rows(gate.ledger, each) for each in published)), default=None)


def _before(gate: Gate, dashboards: Sequence[Dashboard], names: Collection[str]) -> dict[WidgetKey, Shown]:
    """The published rows as they looked on their own night, since a tile of yesterday's rows is blank by now."""
    night = _last_published(gate, names) or gate.night - timedelta(days=1)
    then, now = (
        _show(gate, dashboards, Runner(gate.warehouse, gate.project.settings.viewed_at(each)), names)
        for each in (night, gate.night)
    )
    return now | {key: shown for key, shown in then.items() if shown.computes}


def _told(harms: Sequence[Harm]) -> list[str]:
    more = [f"and {len(harms) - _MOST_TOLD} more"] if harms[_MOST_TOLD:] else []
    return [*map(str, harms[:_MOST_TOLD]), *more]


def _result(
    gate: Gate,
    build: Build,
    dashboards: Dashboards,
    shown: list[Shown],
    harms: list[Harm],
    lifted: list[Harm],
    earlier: Findings[Result],
    without_baseline: list[str],
) -> Result:
    own = [each for each in shown if _reads(gate, each.compiled.tables, [build.table])]
    harms = [harm for harm in harms if _reads(gate, harm.tables, [build.table])]
    working = sum(each.computes for each in own)
    rows: list[dict[str, Plain]] = [
        {"dashboard": h.dashboard, "tile": h.tile, "before": h.before, "after": h.after, "why": h.why} for h in harms
    ]
    if any(harm.night for harm in harms):
        rows = [{"night": str(harm.night or gate.night)} | row for harm, row in zip(harms, rows, strict=True)]
    if harms:
        outcome, notes = harms[0].outcome, _told(harms)
    else:
        sources = default_sources(dashboards.readable, gate.project.settings).values()
        named = [each.tables for each in sources if isinstance(each, Source)]
        calls = unknown_calls(dashboards.readable, gate.project.settings, gate.views.known)
        unknown = gate.lineage.unknown(set[str]().union(*named, *calls.values()))
        is_blind = dashboards.problems or unknown or earlier.doubts or without_baseline
        outcome = Outcome.PASSED if working and not is_blind else Outcome.NOT_EVALUATED
        nothing = "no widget is known to read it" if unknown else "no widget reads it"
        notes = [f"{out_of(working, len(own), 'widget')} computed" if own else nothing]
        notes += [f"the other {len(own) - working:,} did not compute before either"] * (working < len(own))
        notes += [f"{name} could not be read" for name in dashboards.problems]
        notes += [f"the lineage of {name} is not known" for name in unknown]
        notes += [f"blocking rules also judged {in_words(earlier.judged)}"] if earlier.judged else []
        notes += earlier.doubts
        if without_baseline:
            # A night in doubt is worse than a missing baseline, so it is told first.
            learning = f"still learning: {'; '.join(without_baseline)}"
            notes.insert(len(notes) if earlier.doubts else 0, learning)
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
        learning=bool(without_baseline) and not (harms or earlier.doubts),
        since=None if harms else min(earlier.in_doubt, default=None),
        offending_rows=len(harms),
        sample=tuple(rows),
        breaches=tuple(replace(harm.breach, row=row) for row, harm in enumerate(harms) if harm.breach),
        sql=next((harm.sql for harm in harms if harm.sql), None),
    )
