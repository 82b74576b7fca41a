"""Stored fingerprints hash the printed text, so it must be the same on every version and build of sqlglot."""

import pytest
from sqlglot import exp

from dashboard_monitor.sql.syntax import function_name, parse, show


@pytest.mark.parametrize(
    "sql",
    [
        "DATEDIFF(a, b) + DATE_ADD(c, 1) + NVL(d, 0)",
        "IF(NOT a, 1, 2)",
        "CEIL(a, 2) + PERCENTILE(DISTINCT a, 0.5)",
        "CASE (a) WHEN 1 THEN STRING(b) END",
        "TRANSFORM(a, x -> x + 1)",
        "a LIKE ANY ('x', 'y')",
        "2 * REPLACE(a, 'x')",
        r"'a\d'",
        r"CONCAT(r'a\b', 'it''s', 'a' 'b')",
        "SELECT if, curdate, transform FROM t",
        "SELECT MAP_FROM_ARRAYS(keys, values) FROM t",
        "WITH first(a) AS (SELECT 1) SELECT s.sum(a) FROM first",
        "SELECT * REPLACE (a AS b) FROM t",
        "CREATE TEMPORARY VIEW IF NOT EXISTS v AS SELECT 1",
    ],
)
def test_prints_as_written(sql):
    assert show(parse(sql)) == sql


@pytest.mark.parametrize(
    ("sql", "printed"),
    [
        ("extract(dow FROM d)", "DAYOFWEEK(d)"),
        ("a > 0 = b", "(a > 0) = b"),
        ("a::int", "CAST(a AS INT)"),
    ],
)
def test_prints_in_one_form(sql, printed):
    assert show(parse(sql)) == printed


def test_a_call_keeps_its_name_and_its_place():
    node = parse("1 + Sum(a)").expression
    assert (function_name(node), node.name, node.meta["start"], node.meta["end"]) == ("SUM", "Sum", 4, 6)


def test_a_table_named_like_a_function_keeps_its_place():
    sql = r"SELECT 'a\b' 'c', sum(a) FROM gold.transform"
    parts = parse(sql).find(exp.Table).parts
    assert [(part.name, sql[part.meta["start"] : part.meta["end"] + 1]) for part in parts] == [
        ("gold", "gold"),
        ("transform", "transform"),
    ]


@pytest.mark.parametrize(
    ("sql", "printed"),
    [
        ("a = b < c <= d", "((a = b) < c) <= d"),
        ("a <=> b < c", "(a IS NOT DISTINCT FROM b) < c"),
        ("a <=> (b < c)", "a IS NOT DISTINCT FROM (b < c)"),
        ("a <=> b <=> c", "(a IS NOT DISTINCT FROM b) IS NOT DISTINCT FROM c"),
        ("a < b NOT IN (c = d)", "NOT (a < b) IN (c = d)"),
        ("a BETWEEN b AND c = d", "a BETWEEN b AND (c = d)"),
        ("a = b RLIKE c", "REGEXP_LIKE((a = b), c)"),
    ],
)
def test_comparisons_are_grouped_as_in_spark(sql, printed):
    assert show(parse(sql)) == printed
