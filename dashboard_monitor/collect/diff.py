"""What an edit to a dashboard would do to its widgets, on the same data and at the same moment."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

from dashboard_monitor.collect.exposure import exposures
from dashboard_monitor.collect.kpis import Reading, collect_kpis
from dashboard_monitor.collect.marks import Marks, collect_marks
from dashboard_monitor.collect.moved_marks import MovedMark, describe_moves, moved_marks
from dashboard_monitor.collect.running import Runner
from dashboard_monitor.collect.viewers import Viewers
from dashboard_monitor.dashboards.matching import match_widgets
from dashboard_monitor.dashboards.model import Chart, Compiled, Dashboard, Tile
from dashboard_monitor.errors import InputError, QueryError
from dashboard_monitor.model.definitions import Anatomy
from dashboard_monitor.model.formats import display
from dashboard_monitor.model.series import Context
from dashboard_monitor.model.values import Plain, as_number, plain
from dashboard_monitor.model.wording import counted
from dashboard_monitor.project.hiding import Hidden
from dashboard_monitor.project.settings import Settings
from dashboard_monitor.project.yaml_files import suggest
from dashboard_monitor.queries.anatomy import describe_edit, differences, fingerprint
from dashboard_monitor.queries.chart_plans import ChartPlan
from dashboard_monitor.queries.plans import Plan
from dashboard_monitor.sql.syntax import show

MOST_MARKS_LISTED = 100


class Change(StrEnum):
    BROKEN = "broken"
    MOVED = "moved"
    REMOVED = "removed"
    ADDED = "added"
    FIXED = "fixed"
    STILL_BROKEN = "still_broken"
    EDITED = "edited"
    """Its definition or format changed, and today's value did not."""
    UNCHANGED = "unchanged"


@dataclass(frozen=True)
class TileChange:
    dashboard: str
    page: str
    widget: str
    parameter_set: str | None
    viewer: str | None
    title: str
    kind: str | None
    change: Change
    exposed: bool
    """One viewer may now see another's rows. It counts as moved even if today's value is the same."""
    accepted: bool
    """If it is exposed, only an acceptance of that counts."""
    computes: bool
    """Its new version gives a value."""
    old_value: Plain
    new_value: Plain
    old_display: str | None
    new_display: str | None
    cause: str | None
    old_sql: str | None
    new_sql: str | None
    marks: list[MovedMark]
    """Of a chart, those that moved most."""

    @property
    def name(self) -> str:
        return Context(self.parameter_set, self.viewer).label(self.title)

    @property
    def fails(self) -> bool:
        return self.change is Change.BROKEN or (self.change is Change.MOVED and not self.accepted)


@dataclass(frozen=True)
class _Side:
    tile: Compiled
    outcome: Reading | Marks | QueryError

    @property
    def value(self) -> object:
        return self.outcome.value if isinstance(self.outcome, Reading) else None

    @property
    def display(self) -> str:
        if isinstance(self.outcome, Marks):
            return f"{'over ' * self.outcome.is_truncated}{counted(len(self.outcome.marks), 'mark')}"
        return (
            display(self.value, self.tile.format)
            if isinstance(self.tile, Tile) and isinstance(self.outcome, Reading)
            else "error"
        )

    @property
    def definition(self) -> tuple[Anatomy, str] | None:
        """With its fingerprint. A chart's formula is all of its fields."""
        plan = self.tile.plan
        if isinstance(plan, QueryError):
            return None
        anatomy = self.tile.anatomy(plan if isinstance(plan, Plan) else plan.totals[0])
        if isinstance(plan, ChartPlan):
            shown = plan.fields.values() if plan.counts_rows else (each.value for each in plan.measures)
            anatomy = replace(anatomy, formula=", ".join(map(show, shown)))
        return anatomy, fingerprint(anatomy, plan.source)


def diff_dashboards(
    old: Dashboard,
    new: Dashboard,
    settings: Settings,
    runner: Runner,
    accepted: Collection[str] = (),
    accepted_exposures: Collection[str] = (),
) -> list[TileChange]:
    """Every widget of either, worst first.

    `accepted` holds the names or titles of those that are meant to move, and `accepted_exposures` of those whose
    viewers are meant to see more than their own rows.
    """
    viewers = Viewers(settings, runner)
    was, now = (
        [*each.tiles(settings, runner.describe), *each.charts(settings, runner.describe)] for each in (old, new)
    )
    olds, news = (_computed(widgets, viewers, settings, runner) for widgets in (was, now))
    names = sorted({name for side in (*olds, *news) for name in (side.tile.widget.name, side.tile.widget.title)})
    if unknown := [name for name in (*accepted, *accepted_exposures) if name not in names]:
        raise InputError(f"no widget is named {unknown[0]!r}; {suggest(unknown[0], names)}")
    exposed = {_for_any_viewer(each): why for each, why in exposures(was, now, viewers, runner).items()}
    changes = []
    for before, after in _paired(olds, news):
        exposure = exposed.get(_for_any_viewer(after.tile)) if after else None
        named = accepted_exposures if exposure else accepted
        changes.append(_change(new.name, before, after, exposure, runner, named, settings.profile.hidden))
    return sorted(changes, key=lambda change: (not change.exposed, list(Change).index(change.change)))


def _computed(widgets: Sequence[Compiled], viewers: Viewers, settings: Settings, runner: Runner) -> list[_Side]:
    views = viewers.views_of(widgets)
    readings = collect_kpis([each for each in views if isinstance(each, Tile)], runner)
    marks = collect_marks([each for each in views if isinstance(each, Chart)], runner, settings.max_marks)
    return [*(_Side(*each) for each in readings.items()), *(_Side(*each) for each in marks.items())]


def _for_any_viewer(compiled: Compiled) -> tuple[str, str, str | None]:
    return compiled.widget.page, compiled.widget.name, compiled.context.parameter_set


def _paired(olds: list[_Side], news: list[_Side]) -> list[tuple[_Side | None, _Side | None]]:
    partners: dict[Compiled, _Side] = {}
    for context in {side.tile.context for side in news}:
        before, after = ({s.tile.widget.place: s for s in sides if s.tile.context == context} for sides in (olds, news))
        partners |= {after[new].tile: before[old] for new, old in match_widgets(before, after).items()}
    pairs: list[tuple[_Side | None, _Side | None]] = []
    partnered = {old.tile for old in partners.values()}
    left = [old for old in olds if old.tile not in partnered]
    for side in news:
        earlier = [partners[side.tile]] if side.tile in partners else []
        # What each tenant saw is compared with what everyone now sees, if the edit took their filter away.
        earlier += _as_each_viewer_saw(side, left)
        pairs += [(old, side) for old in earlier] or [(None, side)]
    taken = {old.tile for old, _ in pairs if old}
    return [*pairs, *((side, None) for side in olds if side.tile not in taken)]


def _as_each_viewer_saw(side: _Side, olds: list[_Side]) -> list[_Side]:
    viewed = [old for old in olds if old.tile.viewer and old.tile.context._replace(viewer=None) == side.tile.context]
    same = match_widgets({old.tile.widget.place for old in viewed}, [side.tile.widget.place]).values()
    return [old for old in viewed if old.tile.widget.place in same]


def _change(
    dashboard: str,
    old: _Side | None,
    new: _Side | None,
    exposure: str | None,
    runner: Runner,
    accepted: Collection[str],
    hidden: Hidden,
) -> TileChange:
    sides = [side for side in (new, old) if side]
    widget, edit = sides[0].tile.widget, _edit(old, new) if old and new else None
    problem = str(new.outcome) if new and isinstance(new.outcome, QueryError) else None
    moved = _moved(old, new, hidden) if old and new and edit else []
    kind = _kind(old, new, is_edited=edit is not None, has_moved_marks=bool(moved))
    cause = ". ".join(
        f"{text[0].upper()}{text[1:].rstrip('.')}" for text in (exposure, edit, problem, describe_moves(moved)) if text
    )
    return TileChange(
        dashboard=dashboard,
        page=widget.page,
        widget=widget.name,
        parameter_set=sides[0].tile.context.parameter_set,
        viewer=sides[-1].tile.context.viewer,
        title=widget.title,
        kind=widget.kind,
        change=Change.MOVED if exposure and kind is not Change.BROKEN else kind,
        exposed=exposure is not None,
        accepted=any(name in accepted for s in sides for name in (s.tile.widget.name, s.tile.widget.title)),
        computes=new is not None and problem is None,
        old_value=plain(old.value) if old else None,
        new_value=plain(new.value) if new else None,
        old_display=old.display if old else None,
        new_display=new.display if new else None,
        cause=f"{cause}." if cause else None,
        old_sql=old.tile.sql(runner.now) if old else None,
        new_sql=new.tile.sql(runner.now) if new else None,
        marks=moved[:MOST_MARKS_LISTED],
    )


def _edit(old: _Side, new: _Side) -> str | None:
    was, now = old.definition, new.definition
    return describe_edit(differences(was[0], now[0])) if was and now and was[1] != now[1] else None


def _moved(old: _Side, new: _Side, hidden: Hidden) -> list[MovedMark]:
    before, after = old.tile.plan, new.tile.plan
    if (
        isinstance(before, ChartPlan)
        and isinstance(after, ChartPlan)
        and isinstance(old.outcome, Marks)
        and isinstance(new.outcome, Marks)
    ):
        return moved_marks(before, old.outcome, after, new.outcome, hidden)
    return []


def _kind(old: _Side | None, new: _Side | None, *, is_edited: bool, has_moved_marks: bool) -> Change:
    if new is None:
        return Change.REMOVED
    was_broken = old is not None and isinstance(old.outcome, QueryError)
    if isinstance(new.outcome, QueryError):
        return Change.STILL_BROKEN if was_broken else Change.BROKEN
    if old is None or was_broken:
        return Change.FIXED if old else Change.ADDED
    was, now = (side.outcome.unmasked if isinstance(side.outcome, Reading) else None for side in (old, new))
    before, after = as_number(was), as_number(now)
    is_equal = plain(was) == plain(now) if before is None or after is None else math.isclose(before, after)
    is_equal &= not has_moved_marks and type(old.outcome) is type(new.outcome)
    if is_edited:
        return Change.EDITED if is_equal else Change.MOVED
    # One definition can give two values, as with a random sample, and that is not the edit's doing.
    return Change.EDITED if is_equal and old.display != new.display else Change.UNCHANGED
