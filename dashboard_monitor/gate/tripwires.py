"""Every check has one shape: a name, and a query for the rows that offend."""

import re
from collections import Counter
from dataclasses import dataclass, replace

from dashboard_monitor.compiler.names import quote_dotted
from dashboard_monitor.compiler.sql_text import quote_name
from dashboard_monitor.gate.medallion import MedallionTable
from dashboard_monitor.project.tables import Balance, Check, Layer


@dataclass(frozen=True)
class Tripwire:
    name: str
    description: str
    sql: str
    offenders: str
    """What the query's rows are, for messages."""
    blocking: bool = True
    also_reads: str | None = None


def tripwires(table: MedallionTable) -> list[Tripwire]:
    relation = quote_dotted(table.audited_name)
    declared = [_declared(check, relation) for check in table.spec.checks]
    emptiness = f"SELECT 0 AS row_count FROM (SELECT COUNT(*) AS n FROM {relation}) WHERE n = 0"
    implied = [] if table.spec.allow_empty else [Tripwire("not_empty", "The table has rows.", emptiness, "empty table")]
    seen: Counter[str] = Counter()
    wires = []
    for wire in (*implied, *declared):
        name = re.sub(r"\W+", "_", wire.name.lower(), flags=re.ASCII)
        seen[name] += 1
        name = name if seen[name] == 1 else f"{name}_{seen[name]}"
        wires.append(replace(wire, name=name, blocking=table.layer is not Layer.BRONZE))
    return wires


def _declared(check: Check, relation: str) -> Tripwire:
    if check.balance:
        return _balance(check.balance, relation)
    names = check.unique or check.not_null or ()
    columns, listed = ", ".join(map(quote_name, names)), ", ".join(names)
    if check.unique:
        sql = f"SELECT {columns}, COUNT(*) AS copies FROM {relation} GROUP BY {columns} HAVING COUNT(*) > 1"
        return Tripwire(f"unique_{'_'.join(names)}", f"No two rows share their {listed}.", sql, "repeated keys")
    sql = f"SELECT {columns} FROM {relation} WHERE {' OR '.join(f'{quote_name(name)} IS NULL' for name in names)}"
    return Tripwire(f"not_null_{'_'.join(names)}", f"Every row has its {listed}.", sql, "rows with a null")


def _balance(balance: Balance, relation: str) -> Tripwire:
    keys = list(map(quote_name, balance.by))
    groups = "".join(f"{key}, " for key in keys)
    where = f" WHERE {balance.against_where}" if balance.against_where else ""
    # Stacking the two sides, rather than joining them, keeps NULL groups and groups on one side only.
    sql = f"""\
SELECT * FROM (
  SELECT {groups}SUM(__here) AS total, SUM(__there) AS expected, COUNT(DISTINCT __side) AS sides FROM (
    SELECT {groups}{balance.sum} AS __here, NULL AS __there, 1 AS __side FROM {relation}
    UNION ALL
    SELECT {groups}NULL, {balance.against_sum or balance.sum}, 2 FROM {quote_dotted(balance.against)}{where}
  ){f" GROUP BY {', '.join(keys)}" if keys else ""}
) WHERE sides = 1 OR NOT (total <=> expected OR COALESCE(ABS(total - expected) <= 1e-12 * ABS(expected), FALSE))"""
    by = f" by {', '.join(balance.by)}" if keys else ""
    description = f"The sum of {balance.sum}{by} equals that of {balance.against}."
    name = "_".join(["balance", balance.sum, *(["by", *balance.by] if keys else [])])
    return Tripwire(name, description, sql, "groups out of balance", also_reads=balance.against)
