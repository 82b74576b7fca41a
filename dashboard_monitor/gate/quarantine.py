"""Keeping the last good rows of the slices that failed, so that the rest of a table can be published."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from dashboard_monitor.engines.interface import Row
from dashboard_monitor.errors import QueryError
from dashboard_monitor.gate.building import places_at_hand, spliced
from dashboard_monitor.gate.checks import Check, TableUnderCheck
from dashboard_monitor.gate.evaluation import earlier_findings, judge
from dashboard_monitor.gate.released_offenders import ReleasedOffenders, released_offenders
from dashboard_monitor.gate.setting_back import Look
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
    released = {check: released_offenders(table, check) for check, result in first.items() if result.offenders}
    faults = [
        (check, fault, _slices(fault.table, fault.check, columns, released.get(fault.check)))
        for check in failed
        for fault in _faults(table, check, first[check])
    ]
    blamed = {check: [each for own, _, found in faults if own is check for each in found] for check in failed}
    slices = sorted({each for found in blamed.values() for each in found}, key=str)
    if not all(blamed.values()) or not all(found for _, _, found in faults) or len(slices) > MOST_SLICES:
        return []
    sound = f"NOT {_within(columns, slices)}"
    loaded = f"SELECT * FROM {quote_dotted(build.written_to)}"
    if not gate.warehouse.query(f"{loaded} WHERE {sound} AND {build.window or 'TRUE'} LIMIT 1"):
        return []
    copy, base = gate.new_copy(name), gate.versions.of(name)
    if _may_be_misfiled(table, build, blamed, is_published=base is not None):
        return []
    gate.warehouse.create_table(copy, spliced(gate, name, loaded, sound) if base else f"{loaded} WHERE {sound}")
    at_hand = places_at_hand(gate, name)
    if copy not in (states := gate.versions.states([copy, *at_hand])):
        return []
    gate.versions.written(name, copy, states, at_hand)
    mended = replace(table, copies={**table.copies, name: copy})
    in_slices = partial(_within, slices=slices)
    rechecks = {check: check.for_mended_rows(in_slices) for check in first}
    second = dict(zip(first, judge(mended, list(rechecks.values())), strict=True))
    for check, recheck in rechecks.items():
        # It judges only the sound slices, so it is not the check that was released, and may find just some of those.
        if recheck is not check and _finds_only(released.get(check), mended, recheck, second[check]):
            second[check] = replace(second[check], blocking=False)
    version = second[failed[0]].version
    if version is None or any(result.shuts_gate for result in second.values()):
        return []
    aside = gate.aside(name, f"quarantine_{gate.night:%Y%m%d}")
    # Where no single rows are to blame, every night of a check gives the same whole slices.
    rows = dict.fromkeys(
        f"SELECT *, {quote_text(check.name)} AS failed_check FROM (\n"
        + _bad_rows(at.table, at.check, released.get(at.check), f"{loaded} WHERE {_within(columns, blamed[check])}")
        + "\n)"
        for check, at, _ in faults
    )
    gate.warehouse.replace_table(aside, "\nUNION ALL\n".join(rows))
    labels = [dict(zip(columns, each, strict=True)) for each in slices]
    gate.ledger.append(
        [replace(build, written_to=copy, version=version, base=base, quarantined=tuple(labels), built_at=utc_now())]
    )
    note = f"; the last good rows stay for {'; '.join(map(spelled, labels))}, and the bad ones are in {aside}"
    for check, recheck in rechecks.items():
        if check in failed:
            result = first[check]
            second[check] = replace(result, version=version, quarantined_in=aside, message=result.message + note)
        elif recheck is not check:
            second[check] = _of_the_rest(check, second[check])
    return list(second.values())


def _faults(table: TableUnderCheck, check: Check, result: Result) -> list[Look]:
    """Each night that is at fault, as its offenders show only at its own clock."""
    tonight = [] if result.since else [Look(table, check, result)]
    return [*tonight, *earlier_findings(table, check).faults]


def _finds_only(released: ReleasedOffenders | None, table: TableUnderCheck, check: Check, result: Result) -> bool:
    if not (released and result.outcome is Outcome.FAILED):
        return False
    return not _query(table, check, f"SELECT * FROM ({released.others(table, check.sql)}) LIMIT 1")


def _bad_rows(table: TableUnderCheck, check: Check, released: ReleasedOffenders | None, whole_slices: str) -> str:
    if released and check.whole_rows:
        return released.whole_other_rows(table, check.whole_rows)
    return table.prepared(check.whole_rows or whole_slices)


def _of_the_rest(check: Check, result: Result) -> Result:
    """Passing on the sound slices is no pass for the table."""
    result = replace(result, fingerprint=check.fingerprint)
    if result.tripped:
        return result
    message = "the quarantined slices have older rows, and were left out; nothing is wrong in the others"
    return replace(result, outcome=Outcome.NOT_EVALUATED, message=message)


def _may_be_misfiled(
    table: TableUnderCheck, build: Build, blamed: Mapping[Check, Sequence[Row]], *, is_published: bool
) -> bool:
    """Whether rows that would be set aside may belong to a slice that would be published, and so be short of them."""
    warehouse, columns = table.gate.warehouse, table.gate.medallion[table.name].spec.quarantine_by
    slices = sorted({each for found in blamed.values() for each in found}, key=str)
    live, loaded, failing = quote_dotted(table.name), quote_dotted(build.written_to), _within(columns, slices)
    known = warehouse.query(f"SELECT DISTINCT {_labels(columns)} FROM {live} WHERE {failing}") if is_published else []
    new = set(slices).difference(known)
    if any(
        check.doubts_slice(dict(zip(map(str.lower, columns), each, strict=True)), is_new=each in new)
        for check, found in blamed.items()
        for each in found
    ):
        return True
    if not is_published:
        return False
    old_sound, new_sound, aside = (
        f"{live} WHERE NOT {failing}",
        f"{loaded} WHERE NOT {failing}",
        f"{loaded} WHERE {failing}",
    )
    signs = []
    if new:  # one slice has come as another has gone
        signs.append(f"SELECT {_labels(columns)} FROM {old_sound} EXCEPT SELECT {_labels(columns)} FROM {new_sound}")
    if key := ", ".join(map(quote_name, next(iter(blamed)).table_key)):  # a published row has moved into a failed slice
        signs.append(f"SELECT {key} FROM {old_sound} INTERSECT SELECT {key} FROM {aside}")
    return any(warehouse.query(f"SELECT * FROM ({sign}) LIMIT 1") for sign in signs)


def _labels(columns: Sequence[str]) -> str:
    return ", ".join(f"CAST({quote_name(column)} AS STRING) AS label_{n}" for n, column in enumerate(columns))


def _slices(
    table: TableUnderCheck, check: Check, columns: Sequence[str], released: ReleasedOffenders | None
) -> list[Row]:
    """The slices that a check's offenders are in, as text. Those that were released are no fault of tonight's."""
    sql = check.offenders_by(columns)
    if sql is None:
        return []
    offenders = released.others(table, sql, columns) if released else table.prepared(sql)
    return _query(table, check, f"SELECT DISTINCT {_labels(columns)} FROM (\n{offenders}\n) LIMIT {MOST_SLICES + 1}")


def _query(table: TableUnderCheck, check: Check, prepared: str) -> list[Row]:
    """Preparing it again would point its reads of the published table at the staged one."""
    return table.gate.warehouse.query(prepared, table.gate.prepare(check.sql, table.copies)[1])


def _within(columns: Sequence[str], slices: Sequence[Row]) -> str:
    def matches(labels: Row) -> str:
        return " AND ".join(
            f"CAST({quote_name(column)} AS STRING) <=> {'NULL' if label is None else quote_text(label)}"
            for column, label in zip(columns, labels, strict=True)
        )

    return f"({' OR '.join(f'({matches(labels)})' for labels in slices)})"
