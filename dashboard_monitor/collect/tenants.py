"""Running a statement once for all of a dataset's viewers, and handing each viewer their own rows."""

from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from threading import Lock

from dashboard_monitor.engines.interface import Row
from dashboard_monitor.errors import QueryError
from dashboard_monitor.queries.sources import Source
from dashboard_monitor.queries.tenants import across_tenants
from dashboard_monitor.sql.viewers import Trait, Viewer, bind_viewer, traits_asked


class SharedStatement:
    """Safe to call from several threads."""

    def __init__(self, sql: str, source: Source, run: Callable[[str], list[Row]]) -> None:
        """`sql` has its clock set, and still asks who the viewer is."""
        self._sql, self._run = sql, run
        by_user = traits_asked(sql) == {Trait.USER}
        tenants = {each: each.user if by_user else each.external_value for each in source.viewers}
        self._tenants = {each: tenant for each, tenant in tenants.items() if tenant and not each.principal}
        self._rows: dict[Viewer, list[Row]] | None = None
        self._turn = Lock()

    def rows_of(self, viewer: Viewer) -> list[Row]:
        with self._turn:
            if self._rows is None:
                self._rows = {}
                with suppress(QueryError):  # one tenant's rows may be to blame, so each is then tried alone
                    self._rows = self._together()
        return self._rows[viewer] if viewer in self._rows else self._run(bind_viewer(self._sql, viewer))

    def _together(self) -> dict[Viewer, list[Row]]:
        names = set(self._tenants.values())
        # Under a cast or a collation, such as 7 and 007, two tenants could be one.
        are_distinct = len({name.casefold().strip().lstrip("0") for name in names}) == len(names)
        sql = across_tenants(self._sql, tuple(sorted(names))) if len(names) > 1 and are_distinct else None
        if sql is None:
            return {}
        rows: dict[str, list[Row]] = defaultdict(list)
        for row in self._run(sql):
            rows[row[-1]].append(row)
        found = {viewer: rows[tenant] for viewer, tenant in self._tenants.items() if tenant in rows}
        empty = [viewer for viewer in self._tenants if viewer not in found]
        if empty and rows.keys() <= names:
            found |= dict.fromkeys(empty, self._run(bind_viewer(self._sql, empty[0])))
        return found
