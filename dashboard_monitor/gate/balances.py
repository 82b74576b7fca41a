"""The groups whose totals differ between two tables."""

from collections.abc import Sequence

from dashboard_monitor.project.tables import Balance, Check, RowCount
from dashboard_monitor.sql.names import quote_dotted
from dashboard_monitor.sql.syntax import quote_name

# The most that rounding can move a sum, as a share of its terms' sizes. Integers and decimals must be exact.
_ROUNDING = """CASE
      WHEN 'float' IN (TYPEOF(MAX(__here)), TYPEOF(MAX(__there))) THEN 2.4E-7 + COUNT(*) * 2.3E-16
      WHEN 'double' IN (TYPEOF(MAX(__here)), TYPEOF(MAX(__there))) THEN (COUNT(*) + 16) * 2.3E-16
      ELSE 0E0 END"""


def unbalanced_groups(check: Check, total: RowCount, relation: str, also_by: Sequence[str] = ()) -> str:
    extra = [name for name in also_by if name.lower() not in map(str.lower, total.by)]
    keys = [quote_name(name) for name in (*total.by, *extra)]
    their_keys = [quote_name(name) for name in (*(total.against_by or total.by), *extra)]
    groups, their_groups = ("".join(f"{key}, " for key in side) for side in (keys, their_keys))
    here, there = (total.sum, total.against_sum or total.sum) if isinstance(total, Balance) else ("1", "1")
    where, their_where = (
        f" WHERE {given}" if given else "" for given in (check.where, total.against_where or check.where)
    )
    size = f"{check.tolerance.size:f}"
    gap = "ABS(__total - __expected)"
    tolerated = f"{gap} * 100 <= {size} * ABS(__expected)" if check.tolerance.is_percent else f"{gap} <= {size}"
    # Stacking the two sides, rather than joining them, keeps NULL groups and groups on one side only.
    return f"""\
SELECT {groups}__total AS {_unused("total", keys)}, __expected AS {_unused("expected", keys)} FROM (
  SELECT {groups}SUM(__here) AS __total, SUM(__there) AS __expected, MIN(__side) = MAX(__side) AS __one_sided,
    SUM(ABS(COALESCE(CAST(__here AS DOUBLE), CAST(__there AS DOUBLE)))) * {_ROUNDING} AS __rounding
  FROM (
    SELECT {groups}{here} AS __here, NULL AS __there, 1 AS __side FROM {relation}{where}
    UNION ALL
    SELECT {their_groups}NULL, {there}, 2 FROM {quote_dotted(total.against)}{their_where}
  ){f" GROUP BY {', '.join(keys)}" if keys else ""}
) WHERE __one_sided OR ISNAN(__rounding) OR __rounding = DOUBLE('Infinity')
  OR NOT (__total <=> __expected OR COALESCE({tolerated} OR {gap} <= __rounding, FALSE))"""


def _unused(name: str, keys: Sequence[str]) -> str:
    return f"{name}_sum" if quote_name(name) in map(str.lower, keys) else name
