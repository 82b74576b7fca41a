"""An asset for each medallion table. Gold has two: the staged rows that are checked, and the published ones."""

import json
from collections.abc import Iterator
from datetime import date

import dagster as dg

from dashboard_monitor.gate.medallion import Medallion, MedallionTable, declared_name
from dashboard_monitor.gate.steps import Gate
from dashboard_monitor.gate.tripwires import tripwires
from dashboard_monitor.ledger.opening import project_ledger
from dashboard_monitor.ledger.records.base import Outcome
from dashboard_monitor.ledger.records.gating import Verdict
from dashboard_monitor.orchestration.metadata import sql_block, table
from dashboard_monitor.orchestration.naming import NIGHT_TAG, audited_key, table_key
from dashboard_monitor.project.folder import Project


def night_of(project: Project, run: dg.DagsterRun) -> date:
    tagged = run.tags.get(NIGHT_TAG)
    return date.fromisoformat(tagged) if tagged else project.settings.last_closed_night()


class TableAssets:
    def __init__(self, project: Project, medallion: Medallion) -> None:
        self._project = project
        self._medallion = medallion

    def assets(self) -> Iterator[dg.AssetsDefinition | dg.AssetSpec]:
        for entry in self._medallion.values():
            if entry.is_built:
                yield self._build(entry)
            else:
                yield dg.AssetSpec(table_key(entry.name), group_name=entry.layer, description=entry.spec.description)
            if entry.is_staged:
                yield self._publish(entry)

    def checks(self) -> list[dg.AssetChecksDefinition]:
        """One step for each table, as a failure stops everything that depends on its step."""
        return [self._audit(entry) for entry in self._medallion.values() if tripwires(entry)]

    def _gate(self, run: dg.DagsterRun) -> Gate:
        return Gate(self._project, self._medallion, project_ledger(self._project), night_of(self._project, run))

    def _build(self, entry: MedallionTable) -> dg.AssetsDefinition:
        @dg.asset(
            key=audited_key(entry),
            deps=[table_key(name) for name in entry.upstream],
            group_name=entry.layer.value,
            kinds={"sql" if entry.sql else "file"},
            description=f"Tonight's {entry.name}, before it is published."
            if entry.is_staged
            else entry.spec.description,
            metadata={"sql": sql_block(entry.sql)} if entry.sql else {"files": entry.spec.files},
        )
        def build(context: dg.AssetExecutionContext) -> dg.MaterializeResult[None]:
            gate = self._gate(context.run)
            return dg.MaterializeResult(metadata={"dagster/row_count": gate.build(entry), "night": str(gate.night)})

        return build

    def _publish(self, entry: MedallionTable) -> dg.AssetsDefinition:
        @dg.asset(
            key=table_key(entry.name),
            deps=[audited_key(entry)],
            group_name=entry.layer.value,
            description=entry.spec.description,
        )
        def publish(context: dg.AssetExecutionContext) -> dg.MaterializeResult[None]:
            gate = self._gate(context.run)
            return dg.MaterializeResult(
                data_version=dg.DataVersion(gate.publish(entry)), metadata={"night": str(gate.night)}
            )

        return publish

    def _audit(self, entry: MedallionTable) -> dg.AssetChecksDefinition:
        specs = [
            dg.AssetCheckSpec(
                wire.name,
                asset=audited_key(entry),
                description=wire.description,
                blocking=wire.blocking,
                additional_deps=[table_key(declared_name(self._project, wire.also_reads))] if wire.also_reads else [],
            )
            for wire in tripwires(entry)
        ]

        @dg.multi_asset_check(name=f"check__{audited_key(entry).to_python_identifier()}", specs=specs, can_subset=True)
        def audit(context: dg.AssetCheckExecutionContext) -> Iterator[dg.AssetCheckResult]:
            selected = {key.name for key in context.selected_asset_check_keys}
            yield from (_result(entry, verdict) for verdict in self._gate(context.run).audit(entry, selected))

        return audit


def _result(entry: MedallionTable, verdict: Verdict) -> dg.AssetCheckResult:
    return dg.AssetCheckResult(
        asset_key=audited_key(entry),
        check_name=verdict.check,
        passed=verdict.outcome is Outcome.PASSED,
        severity=dg.AssetCheckSeverity.ERROR if verdict.blocking else dg.AssetCheckSeverity.WARN,
        metadata={
            "outcome": verdict.outcome.value,
            "message": verdict.message,
            "night": str(verdict.date),
            "offending rows": verdict.offending_rows,
            "sample": table(json.loads(verdict.sample)),
            "sql": sql_block(verdict.sql),
        },
    )
