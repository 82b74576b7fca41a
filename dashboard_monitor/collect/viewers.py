"""Whom each widget is watched as."""

from collections.abc import Iterable, Iterator
from functools import cache, cached_property
from typing import TypeVar

from dashboard_monitor.collect.running import Runner
from dashboard_monitor.dashboards.model import Compiled
from dashboard_monitor.engines.principals import Principals
from dashboard_monitor.errors import NoViewerError, QueryError
from dashboard_monitor.model.values import as_text
from dashboard_monitor.model.wording import listed
from dashboard_monitor.project.settings import Deployment
from dashboard_monitor.queries.sources import compile_source
from dashboard_monitor.sql.names import Namespace
from dashboard_monitor.sql.placeholders import fill
from dashboard_monitor.sql.viewers import Principal, Trait, Viewer

MAX_VIEWERS = 2000

C = TypeVar("C", bound=Compiled)


class Viewers:
    """Without a runner, it has only the viewers that monitor.yaml names outright."""

    def __init__(self, deployment: Deployment, runner: Runner | None) -> None:
        self._deployment, self._runner = deployment, runner
        warehouse = runner and runner.warehouse
        self._principals = warehouse if isinstance(warehouse, Principals) else None
        self._varies_by_reader = cache(self._principals.varies_by_reader) if self._principals else None
        self._who_has = cache(self._who_has_traits)

    @property
    def known(self) -> list[Viewer]:
        """Without those whose query failed."""
        return self._listing[0]

    def views_of(self, compiled: Iterable[C]) -> list[C]:
        """Each widget as each of its viewers sees it, or once if all see the same."""
        return [view for each in compiled for view in self._views(each)]

    def may_be_filtered(self, table: str) -> bool:
        """By the warehouse, for whoever signs in. It does not matter whether any such viewer is listed."""
        try:
            return bool(self._varies_by_reader and self._varies_by_reader(frozenset([table])))
        except QueryError:
            return True

    def _views(self, compiled: C) -> Iterator[C]:
        asked = compiled.traits_asked
        if not asked:
            yield compiled
            try:
                yield from (compiled.seen_by(viewer, ()) for viewer in self._under_policies(compiled))
            except QueryError as error:
                yield compiled.seen_by(Viewer("its viewers"), ()).refused(error)
            return
        viewers, problem = self._who_has(asked), self._listing[1]
        yield from (compiled.seen_by(viewer, viewers) for viewer in viewers)
        if problem:
            yield compiled.refused(problem)
        elif not viewers and isinstance(compiled.plan, QueryError):
            yield compiled
        elif not viewers:
            keys = listed([f"`{trait}`" for trait in sorted(asked)])
            advice = f"add a viewer with {keys} under `viewers` in monitor.yaml"
            yield compiled.refused(NoViewerError(f"its rows depend on who is viewing: {advice}"))

    def _under_policies(self, compiled: Compiled) -> list[Viewer]:
        own = [viewer for viewer in self._listing[0] if viewer.principal]
        return own if own and self._varies_by_reader and self._varies_by_reader(compiled.tables) else []

    def _who_has_traits(self, asked: frozenset[Trait]) -> tuple[Viewer, ...]:
        able = (viewer for viewer in self._listing[0] if self._principals or not viewer.principal)
        return tuple(viewer for viewer in able if asked <= viewer.traits)

    @cached_property
    def _listing(self) -> tuple[list[Viewer], QueryError | None]:
        """Every viewer, and why some may be missing."""
        viewers, problem = {}, None
        for name, given in self._deployment.viewers.items():
            if given.query is None:
                secrets = given.client_id_env, given.client_secret_env
                principal = Principal(*map(str, secrets)) if all(secrets) else None
                viewers[name] = Viewer(name, given.external_value, given.user, given.groups, principal)
                continue
            try:
                viewers = {viewer.name: viewer for viewer in self._queried(given.query)} | viewers
            except QueryError as error:
                problem = type(error)(f"the viewers {name} could not be listed: {error}")
        return list(viewers.values()), problem

    def _queried(self, sql: str) -> list[Viewer]:
        if self._runner is None:
            raise NoViewerError("that takes a warehouse")
        source = compile_source(fill(sql, self._deployment.variables), Namespace())
        names = [column.name.lower() for column in self._runner.describe(source)]
        names = [Trait.EXTERNAL_VALUE] if len(names) == 1 and names != [Trait.USER] else names
        if unknown := set(names) - {"name", *Trait}:
            raise QueryError(f"it has a column {min(unknown)}: name its columns name, external_value, user or groups")
        select = f"SELECT DISTINCT * FROM {source.relation} LIMIT {MAX_VIEWERS + 1}"
        rows = self._runner.query(source, source.statement(select))
        if len(rows) > MAX_VIEWERS:
            raise QueryError(f"it gives more than the limit of {MAX_VIEWERS:,} viewers")
        viewers = [each for row in rows if (each := _viewer(dict(zip(names, row, strict=True)))).traits]
        if len({viewer.name for viewer in viewers}) < len(viewers):
            raise QueryError("it gives two viewers of one name")
        if not viewers:
            raise QueryError("it gives no viewers")
        return sorted(viewers, key=lambda viewer: viewer.name)


def _viewer(row: dict[str, object]) -> Viewer:
    name, external_value, user = (as_text(row.get(key)) for key in ("name", Trait.EXTERNAL_VALUE, Trait.USER))
    groups = tuple(each.strip() for each in str(row.get(Trait.GROUPS) or "").split(",") if each.strip())
    return Viewer(name or external_value or user or "", external_value, user, groups)
