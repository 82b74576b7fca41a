"""An incremental table keeps the rows that were released, so on later nights those same offenders only warn."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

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


@dataclass(frozen=True)
class ReleasedOffenders:
    """Tells a check's new offenders from the released ones, which are in the published table."""

    columns: Sequence[str]
    """Those of the check's query that tell one offender from another."""

    def others(self, table: TableUnderCheck, sql: str, by: Sequence[str] = ()) -> str:
        """A prepared query for the offenders of `sql` that are not published already, with the columns `by`."""
        columns = ", ".join([f"{self._identity(table, sql)} AS __identity", *map(quote_name, by)])
        new, old = (each.prepared(f"SELECT {columns} FROM (\n{sql}\n)") for each in (table, _published(table)))
        return f"SELECT * FROM (\n{new}\n) EXCEPT ALL SELECT * FROM (\n{old}\n)"

    def whole_other_rows(self, table: TableUnderCheck, sql: str) -> str:
        """The same, with all of their columns."""
        others = f"SELECT __identity FROM ({self.others(table, sql)})"
        return f"SELECT * FROM (\n{table.prepared(sql)}\n) WHERE {self._identity(table, sql)} IN ({others})"

    def _identity(self, table: TableUnderCheck, sql: str) -> str:
        shown = {column.name.lower() for column in table.describe(sql)}
        return _identity([name for name in self.columns if name in shown])


def unless_released(table: TableUnderCheck, check: Check, result: Result) -> Result:
    """The failure, as a warning if every table that it would hold was released with exactly these offenders."""
    is_failure = result.shuts_gate and result.outcome is Outcome.FAILED
    if not (is_failure and check.table.spec.incremental and isinstance(check, OffenderCheck)):
        return result
    result = replace(result, offenders=_offenders(table, check))
    if not (last := _last_release(table, check, result.offenders)):
        return result
    note = f"; {last.author} released the same on {last.date}: {last.reason}"
    return replace(result, blocking=False, message=result.message + note)


def released_offenders(table: TableUnderCheck, check: Check) -> ReleasedOffenders | None:
    """Of a staged table, if an owner released the offenders that the published one has."""
    if not (check.table.spec.incremental and isinstance(check, OffenderCheck)):
        return None
    if not table.gate.ledger.select(Waiver, None, table.gate.night, failed_table=table.name, failed_check=check.name):
        return None
    with suppress(QueryError):
        if columns := check.identifying_columns(table):
            shown = f"SELECT {_identity(columns)} AS __identity FROM (\n{check.sql}\n)"
            (old, session), new = table.gate.prepare(shown, _published(table).copies), table.prepared(shown)
            # Against another table, the published one is also short of tonight's rows, and the staged one is not.
            for rows in (old, f"SELECT * FROM (\n{old}\n) INTERSECT ALL SELECT * FROM (\n{new}\n)"):
                (found,) = table.gate.warehouse.query(_summary("__identity", rows), session)
                if _last_release(table, check, fingerprint(check.fingerprint, *found)):
                    return ReleasedOffenders(columns)
    return None


def _published(table: TableUnderCheck) -> TableUnderCheck:
    return replace(table, copies={name: copy for name, copy in table.copies.items() if name != table.name})


def _identity(columns: Sequence[str]) -> str:
    return f"TO_JSON(STRUCT({', '.join(map(quote_name, columns))}))"


def _summary(identity: str, offenders: str) -> str:
    return f"SELECT COUNT(*), {digest_of(identity)} FROM (\n{offenders}\n)"


def _offenders(table: TableUnderCheck, check: OffenderCheck) -> str | None:
    """None if other offenders could look the same."""
    with suppress(QueryError):
        if columns := check.identifying_columns(table):
            ((count, total),) = table.query(_summary(_identity(columns), check.sql))
            return fingerprint(check.fingerprint, count, total)
    return None


def _last_release(table: TableUnderCheck, check: Check, offenders: str | None) -> Waiver | None:
    """Of exactly these offenders, if they were released for every table that they would hold."""
    waivers = _standing_waivers(table.gate, check, offenders) if offenders else []
    if not waivers or _holds_another(table, {each.table for each in waivers}):
        return None
    return max(waivers, key=lambda each: each.granted_at)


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
