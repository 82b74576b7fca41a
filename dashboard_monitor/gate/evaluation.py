"""Running a table's checks, in one scan where they can share it. One that errs leaves the others standing."""

import json
from collections.abc import Sequence
from contextlib import suppress

from dashboard_monitor.collect.values import plain
from dashboard_monitor.engines.interface import Kind
from dashboard_monitor.errors import QueryError
from dashboard_monitor.gate.measures import Finding, Subject, measure, outcome_of
from dashboard_monitor.gate.tripwires import NOT_EMPTY, Tripwire, scope
from dashboard_monitor.ledger.records.base import Outcome, utc_now
from dashboard_monitor.ledger.records.gating import Verdict
from dashboard_monitor.model.wording import counted, percent, spelled
from dashboard_monitor.sql.names import quote_dotted
from dashboard_monitor.sql.syntax import quote_name

SAMPLE_ROWS = 5

_HIDDEN = "(hidden)"


def judge(subject: Subject, wires: Sequence[Tripwire]) -> list[Verdict]:
    """A verdict for each check, tied to the version of the rows that it saw."""
    warehouse, name = subject.gate.warehouse, subject.table.name
    relation, version = subject.copies.get(name, name), None
    try:
        if (version := warehouse.version(relation)) is None:
            raise QueryError(f"there is no table {relation}")
        scanned = _shared_scan(subject, wires)
        findings = [_find(subject, wire, scanned) for wire in wires]
        # A staged copy is written once, but anyone may be writing the table itself.
        if relation == name and warehouse.version(relation) != version:
            raise QueryError(f"{name} changed while it was being checked")
    except QueryError as error:
        findings = [Finding(Outcome.ERROR, str(error), wire.sql) for wire in wires]
    return [_verdict(subject, wire, version, finding) for wire, finding in zip(wires, findings, strict=True)]


def _in_scope(wire: Tripwire) -> str:
    return f"COUNT_IF({scope(wire.check)})"


def _shared_scan(subject: Subject, wires: Sequence[Tripwire]) -> dict[str | None, int]:
    """Empty if it fails, and each check then runs alone."""
    aggregates = list(dict.fromkeys(each for wire in wires for each in (wire.screen, _in_scope(wire)) if each))
    with suppress(QueryError):
        (row,) = subject.query(f"SELECT {', '.join(aggregates)} FROM {quote_dotted(subject.table.name)}")
        return dict(zip(aggregates, row, strict=True))
    return {}


def _find(subject: Subject, wire: Tripwire, scanned: dict[str | None, int]) -> Finding:
    try:
        if wire.offenders is None:
            return measure(subject, wire, scanned.get(wire.screen))
        return _count_offenders(subject, wire, wire.offenders, scanned)
    except QueryError as error:
        return Finding(Outcome.ERROR, str(error), wire.sql)


def _count_offenders(
    subject: Subject, wire: Tripwire, nouns: tuple[str, str], scanned: dict[str | None, int]
) -> Finding:
    sql, session = subject.gate.prepare(wire.sql, subject.copies)
    warehouse, tolerance = subject.gate.warehouse, wire.check.tolerance
    checked = scanned.get(_in_scope(wire))
    if checked is None:
        checked = subject.query(f"SELECT {_in_scope(wire)} FROM {quote_dotted(subject.table.name)}")[0][0]
    count = 0 if scanned.get(wire.screen) == 0 else warehouse.query(f"SELECT COUNT(*) FROM (\n{sql}\n)", session)[0][0]
    if not count:
        return Finding(Outcome.PASSED, f"passed on {counted(checked, 'row')}", wire.sql, 0, checked, str(tolerance))
    # A total's tolerance is on each difference, and its query has allowed for it.
    is_total = bool(wire.check.balance or wire.check.row_count)
    passed = not is_total and count <= tolerance.of(checked)
    sample = _sample(subject, wire)
    message = counted(count, *nouns)
    if wire.columns:
        message += f" ({percent(count / checked)} of {checked:,})"
    if tolerance.size:
        message += f", {'within' if passed else 'beyond'} the tolerance of {tolerance}"
    if sample:
        message += f"{':' if count == 1 else ', such as'} {spelled(sample[0])}"
    return Finding(outcome_of(passed), message, wire.sql, count, checked, str(tolerance), sample)


def _sample(subject: Subject, wire: Tripwire) -> list[dict[str, object]]:
    sql, session = subject.gate.prepare(wire.sql, subject.copies)
    columns = subject.gate.warehouse.describe(sql, session)
    if wire.columns:
        key = next((check.unique for check in subject.table.spec.checks if check.unique), (columns[0].name,))
        columns = [column for column in columns if column.name.lower() in map(str.lower, (*key, *wire.columns))]
    shown = ", ".join(quote_name(column.name) for column in columns) if wire.columns else "*"
    order = ", ".join(str(place) for place, column in enumerate(columns, 1) if column.kind is not Kind.OTHER)
    rows = subject.gate.warehouse.query(
        f"SELECT {shown} FROM (\n{sql}\n) {order and f'ORDER BY {order}'} LIMIT {SAMPLE_ROWS}", session
    )
    return [
        {c.name: _HIDDEN if subject.hides(c.name) else plain(value) for c, value in zip(columns, row, strict=True)}
        for row in rows
    ]


def _verdict(subject: Subject, wire: Tripwire, version: str | None, finding: Finding) -> Verdict:
    sql = finding.sql
    with suppress(QueryError):
        sql = subject.sql(sql)
    awaits_input = wire.check.freshness is not None or wire.name == NOT_EMPTY
    return Verdict(
        date=subject.gate.night,
        table=subject.table.name,
        version=version,
        check=wire.name,
        definition=wire.definition,
        blocking=wire.blocking,
        severity=wire.severity,
        owner=wire.owner,
        outcome=finding.outcome,
        message=finding.message,
        offending_rows=finding.offending_rows,
        checked_rows=finding.checked_rows,
        threshold=finding.threshold,
        sample=json.dumps(finding.sample),
        measured=json.dumps(finding.measured) if finding.measured else None,
        is_late=awaits_input and finding.outcome is Outcome.FAILED,
        sql=sql,
        checked_at=utc_now(),
    )
