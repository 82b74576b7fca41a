"""Only a bound on the rows lets a backfill show the past."""

import pytest

from dashboard_monitor.sql.bounds import bounds_aggregate, ends_at_clock
from dashboard_monitor.sql.syntax import parse

PAST = "SELECT * FROM t WHERE day < current_date()"


@pytest.mark.parametrize(
    ("sql", "is_bounded"),
    [
        (PAST, True),
        ("SELECT * FROM t WHERE a = 1 AND (current_date() > day)", True),
        (f"WITH p AS ({PAST}) SELECT state, SUM(n) FROM p GROUP BY state", True),
        (f"SELECT * FROM states JOIN ({PAST}) p USING (state)", True),
        (f"{PAST} UNION ALL {PAST}", True),
        ("SELECT * FROM t WHERE day = (SELECT MAX(day) FROM t WHERE day < current_date())", True),
        ("SELECT * FROM t WHERE current_date() IS NULL OR day < current_date()", True),
        ("SELECT *, CASE WHEN day < current_date() THEN 1 END FROM t", False),
        ("SELECT * FROM t WHERE IF(day < current_date(), 1, 2) > 0", False),
        ("SELECT * FROM t WHERE day < current_date() OR is_open", False),
        ("SELECT * FROM t WHERE NOT day < current_date()", False),
        ("SELECT * FROM t WHERE day >= current_date() - 30", False),
        (f"WITH unused AS ({PAST}) SELECT * FROM t", False),
        (f"SELECT * FROM u LEFT JOIN ({PAST}) p USING (id)", False),
        ("SELECT * FROM u LEFT JOIN t ON t.day < current_date()", False),
        (f"SELECT *, (SELECT COUNT(*) FROM ({PAST})) FROM t", False),
        (f"{PAST} UNION ALL SELECT * FROM t", False),
    ],
)
def test_a_query(sql, is_bounded):
    assert ends_at_clock(parse(sql)) == is_bounded


@pytest.mark.parametrize(
    ("sql", "is_bounded"),
    [
        ("SUM(CASE WHEN day < current_date() THEN amount END)", True),
        ("SUM(IF(day = current_date() - 1, amount, 0))", True),
        ("COUNT_IF(day < current_date())", True),
        ("COUNT(*) FILTER (WHERE day < current_date())", True),
        ("AVG(IF(day < current_date(), 1, 0))", False),
        ("SUM(CASE WHEN day < current_date() THEN paid ELSE due END)", False),
    ],
)
def test_an_aggregate(sql, is_bounded):
    assert bounds_aggregate(parse(sql)) == is_bounded
