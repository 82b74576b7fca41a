"""An incremental table keeps the rows that were released, so on later nights those same offenders only warn."""

from contextlib import suppress
from dataclasses import replace

from dashboard_monitor.errors import QueryError
from dashboard_monitor.gate.checks import Check, OffenderCheck, TableUnderCheck
from dashboard_monitor.gate.checks.fingerprints import fingerprint
from dashboard_monitor.gate.digests import digest_of
from dashboard_monitor.gate.gate import Gate
from dashboard_monitor.gate.order import held_with
from dashboard_monitor.lineage.paths import reachable
from dashboard_monitor.model.gate import Progress, Publication, Waiver
from dashboard_monitor.model.results import Result
from dashboard_monitor.model.runs import Outcome, Stage
from dashboard_monitor.project.tables import Layer
from dashboard_monitor.sql.syntax import quote_name


def unless_released(table: TableUnderCheck, check: Check, result: Result) -> Result:
    """The failure, as a warning if every table that it would hold was released with exactly these offenders."""
    is_failure = result.shuts_gate and result.outcome is Outcome.FAILED
    if not (is_failure and check.table.spec.incremental and isinstance(check, OffenderCheck)):
        return result
    result = replace(result, offenders=_offenders(table, check))
    waivers = _standing_waivers(table.gate, check, result.offenders) if result.offenders else []
    if not waivers or _holds_another(table, {each.table for each in waivers}):
        return result
    last = max(waivers, key=lambda each: each.granted_at)
    note = f"; {last.author} released the same on {last.date}: {last.reason}"
    return replace(result, blocking=False, message=result.message + note)


def _offenders(table: TableUnderCheck, check: OffenderCheck) -> str | None:
    """None if other offenders could look the same."""
    with suppress(QueryError):
        if columns := check.identifying_columns(table):
            digest = digest_of(f"TO_JSON(STRUCT({', '.join(map(quote_name, columns))}))")
            ((count, total),) = table.query(f"SELECT COUNT(*), {digest} FROM (\n{check.sql}\n)")
            return fingerprint(check.fingerprint, count, total)
    return None


def _standing_waivers(gate: Gate, check: Check, offenders: str) -> list[Waiver]:
    """Those that published these offenders. They end when the check passes, or when the table is rolled back."""
    waivers = gate.ledger.select(Waiver, None, gate.night, failed_table=check.table.name, failed_check=check.name)
    if not waivers:
        return []
    since, tables = min(each.date for each in waivers), {each.table for each in waivers}
    results = gate.ledger.select(Result, since, None, stage=Stage.GATE, table=check.table.name, rule=check.name)
    publications = gate.ledger.select(Publication, table=tables, progress=Progress.DONE)

    def stands(waiver: Waiver) -> bool:
        seen = [each for each in results if each.found_at <= waiver.granted_at]
        later = [each for each in publications if each.table == waiver.table and each.published_at >= waiver.granted_at]
        first = min(later, key=lambda each: each.published_at, default=None)
        return (
            any((each.version, each.offenders) == (waiver.failed_version, offenders) for each in seen)
            and bool(first and first.author)
            and not any(each.is_rollback for each in later)
            and not any(each.outcome is Outcome.PASSED and each.found_at > waiver.granted_at for each in results)
        )

    return list(filter(stands, waivers))


def _holds_another(table: TableUnderCheck, released: set[str]) -> bool:
    """Whether the offenders could reach a gated table without passing through one that was released."""
    medallion = table.gate.medallion
    if table.name in released:
        return False
    rest = {name: each for name, each in medallion.items() if name not in released}
    readers = {name: [each.name for each in rest.values() if name in each.upstream] for name in rest}
    reached = {*reachable(readers, table.name), *held_with(rest, table.name)}
    return table.name in table.copies or any(rest[name].is_staged or rest[name].layer is Layer.GOLD for name in reached)
