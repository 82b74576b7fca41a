"""What every step of the gate works with: one night, the warehouse, and what the ledger knows."""

import re
import secrets
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from datetime import date, timedelta

from dashboard_monitor.engines.interface import Session, WritableWarehouse
from dashboard_monitor.errors import HeldError
from dashboard_monitor.gate.medallion import Medallion, MedallionTable, night_sql
from dashboard_monitor.gate.redirect import redirect
from dashboard_monitor.ledger.interface import Ledger
from dashboard_monitor.ledger.records.base import utc_now
from dashboard_monitor.ledger.records.gating import Build, Progress, Publication, Verdict
from dashboard_monitor.project.folder import Project
from dashboard_monitor.sql.placeholders import fill


@dataclass(frozen=True)
class Gate:
    project: Project
    medallion: Medallion
    ledger: Ledger
    warehouse: WritableWarehouse
    night: date
    judge_tiles: Callable[["Gate", list[Build]], list[Verdict]]
    """The tile gate: a verdict for each staged build."""

    def prepare(self, sql: str, copies: Mapping[str, str], since: date | None = None) -> tuple[str, Session]:
        """A project's SQL as it runs tonight, reading `copies` in place of the tables that they stand for."""
        settings = self.project.settings
        source = night_sql(fill(sql, settings.variables), self.night, since)
        return source.pin(redirect(source.sql, copies), settings.viewed_at(self.night)), source.session

    def builds(self, names: Collection[str]) -> dict[str, Build]:
        """Tonight's latest build of each table that has one."""
        builds = self.ledger.select(Build, self.night, self.night, table=names) if names else []
        return {build.table: build for build in sorted(builds, key=lambda build: build.built_at)}

    def staged_beside(self, table: MedallionTable) -> dict[str, str]:
        """The staged copies of the other tables in its group."""
        others = self.builds([name for name in table.together if name != table.name])
        return {name: build.written_to for name, build in others.items()}

    def refuse_the_past(self, names: Collection[str]) -> None:
        """Nights after today do not count, so that a slip in the year cannot shut the gate for good."""
        if later := self.ledger.select(Build, self.night + timedelta(days=1), utc_now().date(), table=names):
            newest = max(later, key=lambda build: build.date)
            raise HeldError(
                f"{newest.table} was built for {newest.date}, and {self.night} cannot replace a later night"
            )

    def aside(self, table: str, label: str) -> str:
        return f"{self.project.settings.staging_schema}.{table.replace('.', '__')}__{label}"

    def new_copy(self, table: str) -> str:
        """A name that is written once, so that no other run can swap the rows between their audit and publish."""
        return self.aside(table, secrets.token_hex(4))

    def drop_copies(self, table: str, keep: Collection[str | None]) -> None:
        schema, pattern = self.project.settings.staging_schema, re.escape(self.aside(table, "")) + "[0-9a-f]{8}"
        for copy in (f"{schema}.{name}" for name in self.warehouse.list_tables(schema)):
            if re.fullmatch(pattern, copy) and copy not in keep:
                self.warehouse.drop_table(copy)


def in_force(publications: Iterable[Publication]) -> dict[str, Publication]:
    """Each table's latest completed publish or rollback."""
    ordered = sorted(publications, key=lambda each: each.published_at)
    return {each.table: each for each in ordered if each.progress is Progress.DONE}
