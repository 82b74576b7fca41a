"""Build, audit, publish. Each step leaves its evidence in the ledger, and publish trusts nothing else."""

import json
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import date

from dashboard_monitor.collect.values import plain
from dashboard_monitor.compiler.names import quote_dotted
from dashboard_monitor.errors import MonitorError, QueryError
from dashboard_monitor.gate.medallion import Medallion, MedallionTable, night_sql
from dashboard_monitor.gate.tripwires import Tripwire, tripwires
from dashboard_monitor.ledger.interface import Ledger
from dashboard_monitor.ledger.records.base import Outcome, utc_now
from dashboard_monitor.ledger.records.gating import Build, Publication, Verdict
from dashboard_monitor.project.folder import Project
from dashboard_monitor.warehouses.interface import CsvLayout, WritableWarehouse
from dashboard_monitor.warehouses.opening import writing

SAMPLE_ROWS = 5


class HeldError(MonitorError):
    """A table was not published, and still holds its last good data."""


@dataclass(frozen=True)
class Gate:
    project: Project
    medallion: Medallion
    ledger: Ledger
    night: date

    def build(self, table: MedallionTable) -> int:
        """Write a table or, for gold, its staged copy. Returns the number of rows."""
        with writing(self.project) as warehouse:
            try:
                inputs = {name: warehouse.version(name) for name in table.upstream if name in self.medallion}
                self._write(warehouse, table)
            except QueryError as error:
                self.ledger.append(
                    [Build(date=self.night, table=table.name, version=None, message=str(error), built_at=utc_now())]
                )
                raise
            version = warehouse.version(table.audited_name)
            self.ledger.append(
                [
                    Build(
                        date=self.night,
                        table=table.name,
                        version=version,
                        inputs=json.dumps(inputs),
                        built_at=utc_now(),
                    )
                ]
            )
            return int(warehouse.query(f"SELECT COUNT(*) FROM {quote_dotted(table.audited_name)}")[0][0])

    def _write(self, warehouse: WritableWarehouse, table: MedallionTable) -> None:
        if table.sql is not None:
            source = night_sql(table.sql, self.night)
            warehouse.replace_table(
                table.audited_name, source.pin(source.sql, self.project.settings.viewed_at(self.night)), source.session
            )
        elif files := self.project.find(table.spec.files or ""):
            warehouse.load_table(table.audited_name, files, CsvLayout())
        else:
            raise QueryError(f"no file matches {table.spec.files}")

    def audit(self, table: MedallionTable, only: Collection[str] | None = None) -> list[Verdict]:
        with writing(self.project) as warehouse:
            try:
                version = warehouse.version(table.audited_name)
            except QueryError:
                version = None  # each check reports why
            wires = [wire for wire in tripwires(table) if only is None or wire.name in only]
            verdicts = [self._judge(warehouse, table, wire, version) for wire in wires]
            self.ledger.append(verdicts)
        return verdicts

    def _judge(
        self, warehouse: WritableWarehouse, table: MedallionTable, wire: Tripwire, version: str | None
    ) -> Verdict:
        sql, count, sample = wire.sql, None, []
        try:
            source = night_sql(wire.sql, self.night)
            sql = source.pin(source.sql, self.project.settings.viewed_at(self.night))
            count = warehouse.query(f"SELECT COUNT(*) FROM (\n{sql}\n)")[0][0]
            if count:
                names = [column.name for column in warehouse.describe(sql)]
                rows = warehouse.query(f"SELECT * FROM (\n{sql}\n) ORDER BY ALL LIMIT {SAMPLE_ROWS}")
                sample = [dict(zip(names, map(plain, row), strict=True)) for row in rows]
                example = ", ".join(
                    f"{name} = {'NULL' if value is None else value}" for name, value in sample[0].items()
                )
            outcome, message = (
                (Outcome.FAILED, f"{count:,} {wire.offenders}; first: {example}")
                if count
                else (Outcome.PASSED, "passed")
            )
        except QueryError as error:
            outcome, message = Outcome.ERROR, str(error)
        return Verdict(
            date=self.night,
            table=table.name,
            version=version,
            check=wire.name,
            blocking=wire.blocking,
            outcome=outcome,
            offending_rows=count,
            message=message,
            sample=json.dumps(sample),
            sql=sql,
            checked_at=utc_now(),
        )

    def publish(self, table: MedallionTable) -> str:
        """Expose the staged rows, if exactly these rows and all that they came from have passed."""
        with writing(self.project) as warehouse:
            version = warehouse.version(table.audited_name) or ""
            if objections := list(self._objections(table, version)):
                raise HeldError(f"{table.name} is held: {'; '.join(dict.fromkeys(objections))}")
            warehouse.replace_table(table.name, f"SELECT * FROM {quote_dotted(table.audited_name)}")
            self.ledger.append(
                [Publication(date=self.night, table=table.name, version=version, published_at=utc_now())]
            )
        return version

    def _objections(self, table: MedallionTable, version: str) -> Iterator[str]:
        verdicts = self.ledger.select(Verdict, self.night, self.night, table=table.name, version=version)
        latest = {verdict.check: verdict for verdict in sorted(verdicts, key=lambda verdict: verdict.checked_at)}
        for wire in tripwires(table):
            if wire.blocking and wire.name not in latest:
                yield f"{wire.name} has not been run on these rows of {table.name}"
            elif wire.blocking and latest[wire.name].outcome is not Outcome.PASSED:
                yield f"{wire.name} on {table.name}: {latest[wire.name].message}"
        if builds := self.ledger.select(Build, table=table.name, version=version):
            for name, input_version in json.loads(max(builds, key=lambda build: build.built_at).inputs).items():
                if name in self.medallion:
                    yield from self._objections(self.medallion[name], input_version)
