"""What every step of the gate works with: one night, the warehouse, and what the ledger knows."""

import re
import secrets
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from functools import cached_property
from typing import Any, Self

from dashboard_monitor.engines.interface import Session, WritableWarehouse
from dashboard_monitor.errors import OutOfTurnError
from dashboard_monitor.gate.redirect import StagedViews
from dashboard_monitor.gate.versions import Versions
from dashboard_monitor.ledger.ledger import Ledger
from dashboard_monitor.lineage.graph import Lineage
from dashboard_monitor.lineage.tables import Medallion, MedallionTable, night_sql
from dashboard_monitor.model.gate import Build, Waiver
from dashboard_monitor.model.records import utc_now
from dashboard_monitor.model.results import Result
from dashboard_monitor.model.runs import Stage
from dashboard_monitor.model.series import EntityKind, Series
from dashboard_monitor.project.folder import Project
from dashboard_monitor.sql.placeholders import fill
from dashboard_monitor.sql.redirect import leave_out


@dataclass(frozen=True)
class Gate:
    project: Project
    medallion: Medallion
    ledger: Ledger
    views: StagedViews
    warehouse: WritableWarehouse
    versions: Versions
    night: date
    waiving: tuple[Waiver, ...] = ()
    """Those of a release that is under way. They are recorded only if it publishes."""
    signature: tuple[str, str] | None = None
    """The author and the reason of that release, which may have had nothing to waive."""
    later_rows: Mapping[str, str] = field(default_factory=dict)
    """For an earlier night, the condition that a row has come since, by table. No query sees those rows."""

    @cached_property
    def lineage(self) -> Lineage:
        """Of the tables and views alone."""
        return Lineage(self.medallion, self.views.known)

    def ancestors(self, names: Collection[str]) -> list[str]:
        """The declared tables that these are built from, however indirectly, sources first."""
        behind = self.lineage.behind(names)
        return [name for name in self.medallion if name in behind and name not in names]

    def as_one_group(self, names: tuple[str, ...]) -> Self:
        return replace(self, medallion=self.medallion | {n: replace(self.medallion[n], together=names) for n in names})

    def result(self, table: str, **found: Any) -> Result:
        return Result(
            date=self.night, stage=Stage.GATE, series=Series(EntityKind.TABLE.id(table)), table=table, **found
        )

    def prepare(self, sql: str, copies: Mapping[str, str], since: date | None = None) -> tuple[str, Session]:
        """A project's SQL as it runs tonight, reading `copies` in place of the tables that they stand for."""
        settings = self.project.settings
        source = night_sql(fill(sql, settings.variables), self.night, since)
        staged = self.views.redirect(leave_out(source.sql, self.later_rows), copies)
        return source.pin(staged, settings.viewed_at(self.night)), source.session

    def builds(self, names: Collection[str]) -> dict[str, Build]:
        """Tonight's latest build of each table that has one."""
        builds = self.ledger.select(Build, self.night, self.night, table=names) if names else []
        return {build.table: build for build in sorted(builds, key=lambda build: build.built_at)}

    def staged_beside(self, table: MedallionTable) -> dict[str, str]:
        """The staged copies of the other tables in its group."""
        others = self.builds([name for name in table.together if name != table.name])
        return {name: build.written_to for name, build in others.items()}

    def refuse_the_past(self, names: Collection[str]) -> None:
        if later := later_build(self.ledger, self.night, names):
            raise OutOfTurnError(later)

    def aside(self, table: str, label: str) -> str:
        return f"{self.project.settings.staging_schema}.{table.replace('.', '__')}__{label}"

    def new_copy(self, table: str) -> str:
        """A name that is written once, so that no other run can swap the rows between their audit and publish."""
        return self.aside(table, secrets.token_hex(4))

    def drop_copies(self, tables: Collection[str], keep: Collection[str | None]) -> None:
        schema = self.project.settings.staging_schema
        pattern = f"({'|'.join(re.escape(self.aside(table, '')) for table in tables)})[0-9a-f]{{8}}"
        # Listed once in a run. A copy that is made after that, and not published, waits for the next.
        listed = self.project.keep("staged copies", lambda: self.warehouse.list_tables(schema))
        for copy in (f"{schema}.{name}" for name in listed):
            if re.fullmatch(pattern, copy) and copy not in keep:
                self.warehouse.drop_table(copy)


def later_build(ledger: Ledger, night: date, names: Collection[str]) -> str | None:
    """Why it is too late for this night, if it is.

    Nights after today do not count, so that a slip in the year cannot shut the gate for good.
    """
    later = ledger.select(Build, night + timedelta(days=1), utc_now().date(), table=names)
    newest = max(later, key=lambda build: build.date, default=None)
    return f"{newest.table} was built for {newest.date}, and {night} cannot replace a later night" if newest else None
