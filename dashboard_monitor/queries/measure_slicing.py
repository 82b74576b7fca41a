"""Slicing tiles on a metric view, which must be read directly and takes neither FILTER nor grouping sets."""

from dashboard_monitor.queries.aggregates import Rollup, rollup_of
from dashboard_monitor.queries.plans import Plan
from dashboard_monitor.queries.slicing import PartPosition, SlicePositions, SliceStatement, forgiving, rows_shown
from dashboard_monitor.queries.statements import Scan


def measure_slice_statement(plans: tuple[Plan, ...], keys: tuple[str, ...], limit: int) -> SliceStatement:
    """For one key, and tiles that show the same rows. With no row counts to rank by, its first `limit` values."""
    scan, source, (key,) = Scan([rows_shown(plans[0])]), plans[0].source, keys
    key_index, key_text, key_position = scan.select("0"), scan.select(f"CAST({key} AS STRING)"), scan.select(key)
    has_rows = scan.select("TRUE")
    tiles = [
        SlicePositions(
            scan.select(forgiving(plan.value)),
            has_rows,
            {
                name: PartPosition(_rollup(rollup_of(part)), scan.select(part), None)
                for name, part in plan.parts.items()
            },
        )
        for plan in plans
    ]
    select, steps = scan.query(source.relation)
    sql = source.statement(f"{select}\nGROUP BY {key}\nORDER BY __c{key_text}\nLIMIT {limit}", **steps)
    return SliceStatement(sql, key_index, [key_position], key_text, tiles)


def _rollup(usual: Rollup) -> Rollup:
    """An average needs its slices' row counts."""
    return Rollup.NONE if usual is Rollup.WEIGHTED_MEAN else usual
