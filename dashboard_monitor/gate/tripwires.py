"""Every check has one shape: a name, a severity, and a query for the rows that offend."""

import hashlib
import re
from collections import Counter
from dataclasses import dataclass, replace
from datetime import date, datetime

from dashboard_monitor.gate.balances import unbalanced_groups
from dashboard_monitor.gate.medallion import MedallionTable
from dashboard_monitor.project.rules import Severity
from dashboard_monitor.project.tables import AcceptedValues, Check, Layer, Range, References, Volume
from dashboard_monitor.sql.names import quote_dotted
from dashboard_monitor.sql.syntax import quote_name, quote_text

NOT_EMPTY = "not_empty"
TILE_GATE = "tile_gate"


@dataclass(frozen=True, eq=False)
class Tripwire:
    name: str
    description: str
    check: Check
    sql: str
    """The offenders or, for a check that measures, the rows that it measures. It names the table itself."""
    offenders: tuple[str, str] | None = None
    """What one offender is called, and what several are. None for a check that measures."""
    screen: str | None = None
    """An aggregate that is zero only if nothing offends, so that checks can share one scan."""
    whole_rows: str | None = None
    """The table's own rows that offend, where single rows are to blame."""
    columns: tuple[str, ...] = ()
    """Those worth showing beside the table's key, when `sql` gives whole rows."""
    blocking: bool = True
    severity: Severity = Severity.CRITICAL
    owner: str | None = None

    @property
    def definition(self) -> str:
        return hashlib.sha256(repr(self.check).encode()).hexdigest()[:12]

    @property
    def is_daily(self) -> bool:
        return self.check.schedule == "daily"


def tripwires(table: MedallionTable, window: str | None = None) -> list[Tripwire]:
    """`window` picks out the newly loaded rows of an incremental table."""
    relation = quote_dotted(table.name)
    loaded = f"SELECT * FROM {relation}" + (f" WHERE {window}" if window else "")
    not_empty = Tripwire(NOT_EMPTY, "The load has rows.", Check(volume=Volume(min=1)), loaded)
    not_empty = replace(not_empty, screen=f"COUNT_IF({window or 'TRUE'})")
    declared = [_declared(check, relation) for check in table.spec.checks]
    seen = Counter([TILE_GATE])
    wires = []
    for wire in declared if table.spec.allow_empty else [not_empty, *declared]:
        name = stem = re.sub(r"\W+", "_", (wire.check.name or wire.name).lower(), flags=re.ASCII).strip("_") or "check"
        while seen[name]:
            seen[stem] += 1
            name = f"{stem}_{seen[stem]}"
        seen[name] += 1
        wires.append(_ranked(replace(wire, name=name), table))
    return wires


def load_tripwires(table: MedallionTable, window: str | None = None) -> list[Tripwire]:
    return [wire for wire in tripwires(table, window) if not wire.is_daily]


def _ranked(wire: Tripwire, table: MedallionTable) -> Tripwire:
    """Facts block and statistics warn. A table that can quarantine starts at the severity that does so."""
    check = wire.check
    by_default = table.layer is not Layer.BRONZE and not check.is_learned and not wire.is_daily
    blocking = by_default if check.blocking is None else check.blocking
    usual = Severity.CRITICAL if blocking and not table.spec.quarantine_by else Severity.HIGH
    return replace(
        wire,
        description=check.description or wire.description,
        blocking=blocking,
        severity=check.severity or usual,
        owner=check.owner or table.spec.owner,
    )


def scope(check: Check) -> str:
    return f"({check.where})" if check.where else "TRUE"


def _declared(check: Check, relation: str) -> Tripwire:
    # Spark reads `FROM t WHERE (flag)` as a table alias, WHERE, with one column.
    rows = f"{relation} WHERE {scope(check)} AND TRUE" if check.where else relation
    if check.unique:
        return _unique(check, check.unique, rows)
    if check.not_null:
        missing = " OR ".join(f"{quote_name(column)} IS NULL" for column in check.not_null)
        rule, fault = f"Every row has its {', '.join(check.not_null)}.", f"with no {' or '.join(check.not_null)}"
        return _row_rule("not_null", check, relation, check.not_null, missing, rule, fault)
    if check.accepted_values:
        return _accepted_values(check, check.accepted_values, relation)
    if check.range:
        return _range(check, check.range, relation)
    if check.references:
        return _references(check, check.references, rows)
    if total := check.balance or check.row_count:
        what = f"sum of {check.balance.sum}" if check.balance else "number of rows"
        words = ["balance", check.balance.sum] if check.balance else ["row_count"]
        by = f" by {', '.join(total.by)}" if total.by else ""
        noun = "group" if total.by else "total"
        return Tripwire(
            " ".join(words) + by,
            f"The {what}{by} equals that of {total.against}.",
            check,
            unbalanced_groups(check, total, relation),
            (f"{noun} differs from {total.against}", f"{noun}s differ from {total.against}"),
        )
    if check.sql:
        return Tripwire("sql", "The query finds no rows.", check, check.sql, ("offending row", "offending rows"))
    return _measure(check, f"SELECT * FROM {rows}")


def _measure(check: Check, rows: str) -> Tripwire:
    if check.freshness:
        return Tripwire("freshness", f"The newest {check.freshness.column} is recent.", check, rows)
    if check.distribution:
        column = check.distribution.column
        return Tripwire(f"distribution_{column}", f"The values of {column} look as they usually do.", check, rows)
    if check.volume:
        description = f"The number of rows is {'as usual' if check.is_learned else 'within its bounds'}."
        return Tripwire("volume", description, check, rows, screen=f"COUNT_IF({scope(check)})")
    return Tripwire("schema", "Columns change only by addition, or as declared.", check, rows)


def _unique(check: Check, names: tuple[str, ...], rows: str) -> Tripwire:
    keys = ", ".join(map(quote_name, names))
    # In a struct, NULL is a value like any other.
    distinct = f"COUNT(DISTINCT CASE WHEN {scope(check)} THEN STRUCT({keys}) END)"
    return Tripwire(
        f"unique_{'_'.join(names)}",
        f"No two rows share their {', '.join(names)}.",
        check,
        f"SELECT {keys}, COUNT(*) AS copies FROM {rows} GROUP BY {keys} HAVING COUNT(*) > 1",
        ("repeated key", "repeated keys"),
        screen=f"COUNT_IF({scope(check)}) - {distinct}",
        whole_rows=f"SELECT * FROM {rows} QUALIFY COUNT(*) OVER (PARTITION BY {keys}) > 1",
    )


def _row_rule(
    kind: str, check: Check, relation: str, columns: tuple[str, ...], offends: str, description: str, fault: str
) -> Tripwire:
    condition = f"{scope(check)} AND ({offends})" if check.where else offends
    sql = f"SELECT * FROM {relation} WHERE {condition}"
    nouns = f"row {fault}", f"rows {fault}"
    return Tripwire("_".join([kind, *columns]), description, check, sql, nouns, f"COUNT_IF({condition})", sql, columns)


def _accepted_values(check: Check, accepted: AcceptedValues, relation: str) -> Tripwire:
    column, values = accepted.column, accepted.values
    any_text = any(isinstance(value, str) for value in values)
    listed = ", ".join(_literal(str(value) if any_text else value) for value in values)
    rule, fault = f"{column} is one of {', '.join(map(str, values))}.", f"with an unknown {column}"
    return _row_rule(
        "accepted_values", check, relation, (column,), f"{quote_name(column)} NOT IN ({listed})", rule, fault
    )


def _range(check: Check, limits: Range, relation: str) -> Tripwire:
    column = quote_name(limits.column)
    bounds = {("<", "at least"): limits.min, (">", "at most"): limits.max}
    given = {words: bound for words, bound in bounds.items() if bound is not None}
    tests = [f"{column} {sign} {bound if bound == ':date' else _literal(bound)}" for (sign, _), bound in given.items()]
    if limits.max is None and isinstance(limits.min, int | float):
        tests.append(f"ISNAN(CAST({column} AS DOUBLE))")  # which is greater than any number
    allowed = " and ".join(f"{words} {bound}" for (_, words), bound in given.items())
    rule, fault = f"{limits.column} is {allowed}.", f"whose {limits.column} is not {allowed}"
    return _row_rule("range", check, relation, (limits.column,), " OR ".join(tests), rule, fault)


def _references(check: Check, link: References, rows: str) -> Tripwire:
    pairs = [(quote_name(own), quote_name(to)) for own, to in zip(link.columns, link.to or link.columns, strict=True)]
    sql = f"""\
SELECT child.* FROM (SELECT * FROM {rows}) AS child
LEFT ANTI JOIN {quote_dotted(link.table)} AS parent ON {" AND ".join(f"child.{a} = parent.{b}" for a, b in pairs)}
WHERE {" AND ".join(f"child.{own} IS NOT NULL" for own, _ in pairs)}"""
    return Tripwire(
        f"references_{'_'.join(link.columns)}",
        f"Every {', '.join(link.columns)} is in {link.table}.",
        check,
        sql,
        (f"row with no match in {link.table}", f"rows with no match in {link.table}"),
        whole_rows=sql,
        columns=link.columns,
    )


def _literal(value: object) -> str:
    if isinstance(value, date):
        return f"{'TIMESTAMP' if isinstance(value, datetime) else 'DATE'} '{value}'"
    return quote_text(value) if isinstance(value, str) else str(value).upper()
