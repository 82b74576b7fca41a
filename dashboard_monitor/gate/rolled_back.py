"""Whether staged rows would undo a rollback."""

from collections.abc import Collection, Mapping, Sequence

from dashboard_monitor.engines.interface import Column, Kind, Warehouse
from dashboard_monitor.errors import QueryError
from dashboard_monitor.model.gate import Build, Publication
from dashboard_monitor.sql.names import quote_dotted
from dashboard_monitor.sql.syntax import quote_name

_TIMES = Kind.TIMESTAMP, Kind.DATE


def brings_back(warehouse: Warehouse, build: Build, rollback: Publication) -> bool:
    """Whether the staged rows have all that the rollback took out, times of loading aside, or may have."""
    copies = {"bad": rollback.previous_copy or "", "restored": rollback.copy, "staged": build.written_to}
    tables = {side: quote_dotted(name) for side, name in copies.items()}
    try:
        columns = {side: warehouse.describe(f"SELECT * FROM {table}") for side, table in tables.items()}
        shared = [each for each in columns["bad"] if all(each in found for found in columns.values())]
        moving = _ever_changing(warehouse, tables, [each for each in shared if each.kind is not Kind.OTHER])
        stamps = [each for each in moving if each.kind in _TIMES]
        is_later = rollback.date < build.date
        if is_later and moving != stamps:  # a running total is another each night, whether or not it was mended
            return True
        bad, restored, staged = (_as_text(tables[side], columns[side], stamps) for side in copies)
        removed = f"{bad} EXCEPT ALL {restored}"
        # On its own night, any change is someone's mend. On a later one, it may be only the new day's rows.
        mended = (
            f"({bad} EXCEPT ALL {staged}) INTERSECT ({removed})"
            if is_later
            else f"({bad} EXCEPT ALL {staged}) UNION ALL ({staged} EXCEPT ALL {bad})"
        )
        ((taken, mends),) = warehouse.query(
            f"SELECT (SELECT COUNT(*) FROM ({removed})), (SELECT COUNT(*) FROM ({mended}))"
        )
    except QueryError:  # a copy has been dropped, so only an owner can say that they are gone
        return True
    return not mends and bool(taken or not is_later)


def _as_text(table: str, columns: Sequence[Column], without: Collection[Column]) -> str:
    """As text, any type can be compared."""
    names = ", ".join(quote_name(each.name) for each in columns if each not in without)
    return f"SELECT TO_JSON(STRUCT({names or '0 AS nothing'})) FROM {table}"


def _ever_changing(warehouse: Warehouse, tables: Mapping[str, str], columns: Sequence[Column]) -> list[Column]:
    """Those whose values were new in the bad rows and are new again, where a mend would have brought old ones back.

    A new row has a time that no older one had. Any other column must also have lost some of its older values.
    """
    if not columns:
        return []
    cells = "\nUNION ALL ".join(
        f"SELECT {place} AS place, CAST({quote_name(column.name)} AS STRING) AS cell, '{side}' AS side FROM {table}"
        for place, column in enumerate(columns)
        for side, table in tables.items()
    )
    counts = ", ".join(f"COUNT_IF(side = '{side}') AS {side}" for side in tables)
    found = warehouse.query(f"""\
SELECT place, COUNT_IF(bad > 0 AND restored = 0), COUNT_IF(bad > 0 AND restored = 0 AND staged > 0),
  COUNT_IF(bad < restored), COUNT_IF(bad < restored AND staged > bad)
FROM (SELECT place, {counts} FROM ({cells}) GROUP BY place, cell) GROUP BY place ORDER BY place""")
    # Most values decide, since a few recur by chance.
    return [
        columns[place]
        for place, came, stayed, went, returned in found
        if 2 * stayed < came and (2 * returned < went or (not went and columns[place].kind in _TIMES))
    ]
