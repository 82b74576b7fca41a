"""Running a table's checks, in one scan where they can share it. One that errs leaves the others standing."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from dashboard_monitor.errors import EngineError, QueryError
from dashboard_monitor.gate.checks import Check, TableUnderCheck
from dashboard_monitor.gate.earlier_checks import judge_earlier_nights, with_earlier_nights
from dashboard_monitor.gate.empty_scope import without_rows, without_values
from dashboard_monitor.gate.released_offenders import unless_released
from dashboard_monitor.gate.setting_back import Look
from dashboard_monitor.gate.unseen_nights import Findings
from dashboard_monitor.model.results import Result
from dashboard_monitor.model.runs import Outcome
from dashboard_monitor.model.wording import listed
from dashboard_monitor.sql.names import quote_dotted

_EVERY_ROW = "COUNT_IF(TRUE)"


def judge(table: TableUnderCheck, checks: Sequence[Check]) -> list[Result]:
    """A result for each check, tied to the version of the rows that it saw. It answers for unseen nights too."""
    versions, relation = table.gate.versions, table.copies.get(table.name, table.name)
    try:
        table = replace(table, version=versions.as_built([relation])[relation])
        if table.version is None:
            raise QueryError(f"there is no table {relation}")
        table = replace(table, scanned=_shared_scan(table, checks))
        results = [with_earlier_nights(_verdict(table, check), earlier_findings(table, check)) for check in checks]
        # Anyone may be writing a table. What this run built is looked at again by whatever is built from it.
        if relation == table.name and relation not in versions.built and versions.of(relation) != table.version:
            raise QueryError(f"{table.name} changed while it was being checked")
    except QueryError as error:
        return [table.result(check, Outcome.ERROR, str(error)) for check in checks]
    return results


def earlier_findings(table: TableUnderCheck, check: Check) -> Findings[Look]:
    return judge_earlier_nights(table, check, _by_itself)


def _by_itself(table: TableUnderCheck, check: Check) -> Result:
    return _verdict(replace(table, scanned=_shared_scan(table, [check])), check)


def _verdict(table: TableUnderCheck, check: Check) -> Result:
    return unless_released(table, check, _run(table, check))


def _shared_scan(table: TableUnderCheck, checks: Sequence[Check]) -> dict[str, int]:
    """Empty if it fails, and each check then runs alone."""
    wanted: list[str | None] = []
    for check in checks:
        with suppress(Exception):  # the check raises it again when it runs
            wanted += [check.screen, check.count_in_scope, check.count_of_values]
    aggregates = list(dict.fromkeys(filter(None, wanted)))
    if aggregates == [_EVERY_ROW] and (
        built := table.gate.versions.built.get(table.copies.get(table.name, table.name))
    ):
        return {_EVERY_ROW: built.rows}
    with suppress(QueryError):
        (row,) = table.query(f"SELECT {', '.join(aggregates)} FROM {quote_dotted(table.name)}")
        return dict(zip(aggregates, row, strict=True))
    return {}


def _count(table: TableUnderCheck, check: Check, aggregate: str) -> int:
    count = table.scanned.get(aggregate)
    if count is None:
        ((count,),) = table.query(f"SELECT {aggregate} FROM {check.relation}")
    return count


def _unless_blind(table: TableUnderCheck, check: Check, result: Result) -> Result:
    """A check that had nothing to judge, or that may have judged other rows than the staged ones, has not passed."""
    gate = table.gate
    if table.copies and (unknown := gate.lineage.unknown(check.other_tables(gate.project.settings.variables))):
        why = f"it may have read the published rows, as the lineage of {listed(list(unknown))} is not known"
        return replace(result, outcome=Outcome.ERROR if check.blocking else Outcome.NOT_EVALUATED, message=why)
    if check.options.where and not check.counts_rows and not _count(table, check, check.count_in_scope):
        return without_rows(table, check, result)
    if (values := check.count_of_values) and not _count(table, check, values):
        return without_values(table, check, result) if _count(table, check, check.count_in_scope) else result
    return result


def _run(table: TableUnderCheck, check: Check) -> Result:
    try:
        result = check.run(table)
        if not isinstance(result, Result):
            raise TypeError(f"run must return table.result(...), not {result!r}")
        if not result.tripped:
            return _unless_blind(table, check, result)
    except QueryError as error:
        return table.result(check, Outcome.ERROR, str(error))
    except Exception as error:
        # Neither a warehouse that is out of reach nor a bug of ours says anything about the data.
        if isinstance(error, EngineError) or check.is_built_in:
            raise
        return table.result(check, Outcome.ERROR, f"{type(check).__name__} raised {type(error).__name__}: {error}")
    return result
