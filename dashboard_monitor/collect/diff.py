"""What an edit to a dashboard would do to its tiles, on the same data and at the same moment."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from enum import StrEnum

from dashboard_monitor.collect.kpis import Reading, collect_kpis
from dashboard_monitor.collect.running import Runner
from dashboard_monitor.dashboards.matching import match_widgets
from dashboard_monitor.dashboards.model import Dashboard, Tile
from dashboard_monitor.errors import InputError, QueryError
from dashboard_monitor.model.formats import display
from dashboard_monitor.model.series import Context
from dashboard_monitor.model.values import Plain, as_number, plain
from dashboard_monitor.project.settings import Deployment
from dashboard_monitor.project.yaml_files import suggest
from dashboard_monitor.queries.anatomy import describe_edit, differences, fingerprint
from dashboard_monitor.queries.plans import Plan
from dashboard_monitor.queries.statements import standalone_statement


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
    title: str
    change: Change
    accepted: bool
    old_value: Plain
    new_value: Plain
    old_display: str | None
    new_display: str | None
    cause: str | None
    old_sql: str | None
    new_sql: str | None

    @property
    def name(self) -> str:
        return Context(self.parameter_set).label(self.title)

    @property
    def fails(self) -> bool:
        return self.change is Change.BROKEN or (self.change is Change.MOVED and not self.accepted)


@dataclass(frozen=True)
class _Side:
    tile: Tile
    outcome: Reading | QueryError

    @property
    def value(self) -> object:
        return self.outcome.value if isinstance(self.outcome, Reading) else None

    @property
    def display(self) -> str:
        return display(self.value, self.tile.format) if isinstance(self.outcome, Reading) else "error"

    def sql(self, runner: Runner) -> str | None:
        plan = self.tile.plan
        return plan.source.runnable(standalone_statement(plan), runner.now) if isinstance(plan, Plan) else None


def diff_dashboards(
    old: Dashboard, new: Dashboard, deployment: Deployment, runner: Runner, accepted: Collection[str] = ()
) -> list[TileChange]:
    """Every tile of either, worst first. `accepted` holds the names or titles of tiles that are meant to move."""
    olds, news = (_computed(dashboard, deployment, runner) for dashboard in (old, new))
    names = sorted({name for side in (*olds, *news) for name in (side.tile.widget.name, side.tile.widget.title)})
    if unknown := [name for name in accepted if name not in names]:
        raise InputError(f"no tile is named {unknown[0]!r}; {suggest(unknown[0], names)}")
    changes = [_change(new.name, before, after, runner, accepted) for before, after in _paired(olds, news)]
    return sorted(changes, key=lambda change: list(Change).index(change.change))


def _computed(dashboard: Dashboard, deployment: Deployment, runner: Runner) -> list[_Side]:
    readings = collect_kpis(dashboard.tiles(deployment, runner.describe), runner)
    return [_Side(tile, outcome) for tile, outcome in readings.items()]


def _paired(olds: list[_Side], news: list[_Side]) -> list[tuple[_Side | None, _Side | None]]:
    partners: dict[Tile, _Side] = {}
    for context in {side.tile.context for side in news}:
        before, after = ({s.tile.widget.place: s for s in sides if s.tile.context == context} for sides in (olds, news))
        partners |= {after[new].tile: before[old] for new, old in match_widgets(before, after).items()}
    taken = {side.tile for side in partners.values()}
    return [*((partners.get(side.tile), side) for side in news), *((s, None) for s in olds if s.tile not in taken)]


def _change(
    dashboard: str, old: _Side | None, new: _Side | None, runner: Runner, accepted: Collection[str]
) -> TileChange:
    sides = [side for side in (new, old) if side]
    widget, edit = sides[0].tile.widget, _edit(old, new) if old and new else None
    problem = str(new.outcome) if new and isinstance(new.outcome, QueryError) else None
    cause = ". ".join(f"{text[0].upper()}{text[1:].rstrip('.')}" for text in (edit, problem) if text)
    return TileChange(
        dashboard=dashboard,
        page=widget.page,
        widget=widget.name,
        parameter_set=sides[0].tile.context.parameter_set,
        title=widget.title,
        change=_kind(old, new, is_edited=edit is not None),
        accepted=any(name in accepted for s in sides for name in (s.tile.widget.name, s.tile.widget.title)),
        old_value=plain(old.value) if old else None,
        new_value=plain(new.value) if new else None,
        old_display=old.display if old else None,
        new_display=new.display if new else None,
        cause=f"{cause}." if cause else None,
        old_sql=old.sql(runner) if old else None,
        new_sql=new.sql(runner) if new else None,
    )


def _edit(old: _Side, new: _Side) -> str | None:
    before, after = old.tile.plan, new.tile.plan
    if not (isinstance(before, Plan) and isinstance(after, Plan)):
        return None
    was, now = old.tile.anatomy(before), new.tile.anatomy(after)
    return (
        None
        if fingerprint(was, before.source) == fingerprint(now, after.source)
        else describe_edit(differences(was, now))
    )


def _kind(old: _Side | None, new: _Side | None, *, is_edited: bool) -> Change:
    if new is None:
        return Change.REMOVED
    was_broken = old is not None and isinstance(old.outcome, QueryError)
    if isinstance(new.outcome, QueryError):
        return Change.STILL_BROKEN if was_broken else Change.BROKEN
    if old is None or was_broken:
        return Change.FIXED if old else Change.ADDED
    before, after = as_number(old.value), as_number(new.value)
    is_equal = plain(old.value) == plain(new.value) if before is None or after is None else math.isclose(before, after)
    if is_edited:
        return Change.EDITED if is_equal else Change.MOVED
    # One definition can give two values, as with a random sample, and that is not the edit's doing.
    return Change.EDITED if is_equal and old.display != new.display else Change.UNCHANGED
