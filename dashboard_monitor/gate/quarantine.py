"""Keeping the last good rows of the slices that failed, so that the rest of a table can be published."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from dashboard_monitor.engines.interface import Row
from dashboard_monitor.errors import QueryError
from dashboard_monitor.gate.building import spliced
from dashboard_monitor.gate.checks import Check, TableUnderCheck
from dashboard_monitor.gate.evaluation import judge
from dashboard_monitor.model.gate import Build
from dashboard_monitor.model.records import utc_now
from dashboard_monitor.model.results import Result
from dashboard_monitor.model.runs import Outcome
from dashboard_monitor.model.wording import spelled
from dashboard_monitor.project.routing import Action
from dashboard_monitor.sql.names import quote_dotted
from dashboard_monitor.sql.syntax import quote_name, quote_text

MOST_SLICES = 100


def quarantine(
    table: TableUnderCheck, build: Build, checks: Sequence[Check], results: Sequence[Result]
) -> list[Result]:
    """The results on a mended copy, which becomes tonight's build. Empty if the table must be held whole."""
    first = dict(zip(checks, results, strict=True))
    failures = {check: result for check, result in first.items() if result.shuts_gate}
    action, columns = table.gate.project.routing.action, table.gate.medallion[table.name].spec.quarantine_by
    if not columns or not all(
        result.outcome is Outcome.FAILED and action(result.severity) is Action.QUARANTINE_SLICE
        for result in failures.values()
    ):
        return []
    try:
        return _mend(table, build, first, list(failures))
    except QueryError:  # the failure cannot be traced to slices, or the old rows no longer fit
        return []


def _mend(table: TableUnderCheck, build: Build, first: dict[Check, Result], failed: list[Check]) -> list[Result]:
    gate, name = table.gate, table.name
    columns = gate.medallion[name].spec.quarantine_by
    blamed = {check: _slices(table, check, columns) for check in failed}
    slices = sorted({each for found in blamed.values() for each in found}, key=str)
    if not all(blamed.values()) or len(slices) > MOST_SLICES:
        return []
    sound = f"NOT {_within(columns, slices)}"
    loaded = f"SELECT * FROM {quote_dotted(build.written_to)}"
    if not gate.warehouse.query(f"{loaded} WHERE {sound} AND {build.window or 'TRUE'} LIMIT 1"):
        return []
    copy, base = gate.new_copy(name), gate.warehouse.version(name)
    gate.warehouse.replace_table(copy, spliced(gate, name, loaded, sound) if base else f"{loaded} WHERE {sound}")
    mended = replace(table, copies={**table.copies, name: copy})
    in_slices = partial(_within, slices=slices)
    rechecks = [check.for_mended_rows(in_slices, failed=check in failed) for check in first]
    second = dict(zip(first, judge(mended, rechecks), strict=True))
    version = second[failed[0]].version
    if version is None or any(result.shuts_gate for result in second.values()):
        return []
    aside = gate.aside(name, f"quarantine_{gate.night:%Y%m%d}")
    rows = [
        f"SELECT *, {quote_text(check.name)} AS failed_check FROM (\n"
        + table.prepared(check.whole_rows or f"{loaded} WHERE {_within(columns, blamed[check])}")
        + "\n)"
        for check in failed
    ]
    gate.warehouse.replace_table(aside, "\nUNION ALL\n".join(rows))
    labels = [dict(zip(columns, each, strict=True)) for each in slices]
    gate.ledger.append(
        [replace(build, written_to=copy, version=version, base=base, quarantined=tuple(labels), built_at=utc_now())]
    )
    note = f"; the last good rows stay for {'; '.join(map(spelled, labels))}, and the bad ones are in {aside}"
    return [
        replace(result, version=version, quarantined_in=aside, message=result.message + note)
        if check in failed
        else replace(result, version=version)
        for check, result in first.items()
    ]


def _slices(table: TableUnderCheck, check: Check, columns: Sequence[str]) -> list[Row]:
    """The slices that a check's offenders are in, as text."""
    sql = check.offenders_by(columns)
    if sql is None:
        return []
    labels = ", ".join(f"CAST({quote_name(column)} AS STRING)" for column in columns)
    return table.query(f"SELECT DISTINCT {labels} FROM (\n{table.prepared(sql)}\n) LIMIT {MOST_SLICES + 1}")


def _within(columns: Sequence[str], slices: Sequence[Row]) -> str:
    def matches(labels: Row) -> str:
        return " AND ".join(
            f"CAST({quote_name(column)} AS STRING) <=> {'NULL' if label is None else quote_text(label)}"
            for column, label in zip(columns, labels, strict=True)
        )

    return f"({' OR '.join(f'({matches(labels)})' for labels in slices)})"
