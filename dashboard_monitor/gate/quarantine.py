"""Keeping the last good rows of the slices that failed, so that the rest of a table can be published."""

import json
from collections.abc import Sequence
from dataclasses import replace

from dashboard_monitor.engines.interface import Row
from dashboard_monitor.errors import QueryError
from dashboard_monitor.gate.balances import unbalanced_groups
from dashboard_monitor.gate.building import spliced
from dashboard_monitor.gate.evaluation import judge
from dashboard_monitor.gate.measures import Subject
from dashboard_monitor.gate.tripwires import Tripwire, scope
from dashboard_monitor.ledger.records.base import Outcome, utc_now
from dashboard_monitor.ledger.records.gating import Build, Verdict
from dashboard_monitor.model.wording import spelled
from dashboard_monitor.project.routing import Action
from dashboard_monitor.sql.names import quote_dotted
from dashboard_monitor.sql.syntax import quote_name, quote_text

MOST_SLICES = 100


def quarantine(subject: Subject, build: Build, wires: Sequence[Tripwire], verdicts: Sequence[Verdict]) -> list[Verdict]:
    """The verdicts on a mended copy, which becomes tonight's build. Empty if the table must be held whole."""
    first = dict(zip(wires, verdicts, strict=True))
    failures = {wire: verdict for wire, verdict in first.items() if verdict.shuts_gate}
    action = subject.gate.project.routing.action
    if not subject.table.spec.quarantine_by or not all(
        wire.offenders and verdict.outcome is Outcome.FAILED and action(verdict.severity) is Action.QUARANTINE_SLICE
        for wire, verdict in failures.items()
    ):
        return []
    try:
        return _mend(subject, build, first, list(failures))
    except QueryError:  # the failure cannot be traced to slices, or the old rows no longer fit
        return []


def _mend(subject: Subject, build: Build, first: dict[Tripwire, Verdict], failed: list[Tripwire]) -> list[Verdict]:
    gate, name, columns = subject.gate, subject.table.name, subject.table.spec.quarantine_by
    blamed = {wire: _slices(subject, wire) for wire in failed}
    slices = sorted({each for found in blamed.values() for each in found}, key=str)
    if not all(blamed.values()) or len(slices) > MOST_SLICES:
        return []
    sound = f"NOT {_within(columns, slices)}"
    loaded = f"SELECT * FROM {quote_dotted(build.written_to)}"
    if not gate.warehouse.query(f"{loaded} WHERE {sound} AND {build.window or 'TRUE'} LIMIT 1"):
        return []
    copy, base = gate.new_copy(name), gate.warehouse.version(name)
    gate.warehouse.replace_table(copy, spliced(gate, name, loaded, sound) if base else f"{loaded} WHERE {sound}")
    mended = replace(subject, copies={**subject.copies, name: copy})
    second = dict(
        zip(first, judge(mended, [_for_mended_rows(subject, w, first[w], slices) for w in first]), strict=True)
    )
    version = second[failed[0]].version
    if version is None or any(verdict.shuts_gate for verdict in second.values()):
        return []
    aside = gate.aside(name, f"quarantine_{gate.night:%Y%m%d}")
    rows = [
        f"SELECT *, {quote_text(wire.name)} AS failed_check FROM (\n"
        + subject.sql(wire.whole_rows or f"{loaded} WHERE {_within(columns, blamed[wire])}")
        + "\n)"
        for wire in failed
    ]
    gate.warehouse.replace_table(aside, "\nUNION ALL\n".join(rows))
    labels = [dict(zip(columns, each, strict=True)) for each in slices]
    gate.ledger.append(
        [
            replace(
                build, written_to=copy, version=version, base=base, quarantined=json.dumps(labels), built_at=utc_now()
            )
        ]
    )
    note = f"; the last good rows stay for {'; '.join(map(spelled, labels))}, and the bad ones are in {aside}"
    return [
        replace(verdict, version=version, quarantined_in=aside, message=verdict.message + note)
        if wire in failed
        else replace(verdict, version=version)
        for wire, verdict in first.items()
    ]


def _slices(subject: Subject, wire: Tripwire) -> list[Row]:
    """The slices that a check's offenders are in, as text."""
    columns, sql = subject.table.spec.quarantine_by, wire.whole_rows or wire.sql
    if total := wire.check.balance or wire.check.row_count:
        sql = unbalanced_groups(wire.check, total, quote_dotted(subject.table.name), also_by=columns)
    labels = ", ".join(f"CAST({quote_name(column)} AS STRING)" for column in columns)
    return subject.query(f"SELECT DISTINCT {labels} FROM (\n{subject.sql(sql)}\n) LIMIT {MOST_SLICES + 1}")


def _within(columns: Sequence[str], slices: Sequence[Row]) -> str:
    def matches(labels: Row) -> str:
        return " AND ".join(
            f"CAST({quote_name(column)} AS STRING) <=> {'NULL' if label is None else quote_text(label)}"
            for column, label in zip(columns, labels, strict=True)
        )

    return f"({' OR '.join(f'({matches(labels)})' for labels in slices)})"


def _for_mended_rows(subject: Subject, wire: Tripwire, first: Verdict, slices: Sequence[Row]) -> Tripwire:
    """Old rows cannot add up to tonight's source, so a total that failed is judged on the sound slices alone."""
    check, columns = wire.check, subject.table.spec.quarantine_by
    total = check.balance or check.row_count
    if total is None or not first.shuts_gate:
        return replace(wire, blocking=False) if total else wire
    renamed = dict(zip(map(str.lower, total.by), total.against_by or total.by, strict=True))
    theirs = _within([renamed.get(column.lower(), column) for column in columns], slices)
    total = total.model_copy(update={"against_where": f"({total.against_where or scope(check)}) AND NOT {theirs}"})
    check = check.model_copy(update={"where": f"{scope(check)} AND NOT {_within(columns, slices)}"})
    return replace(wire, sql=unbalanced_groups(check, total, quote_dotted(subject.table.name)))
