"""The trees that the translation relies on, where sqlglot alone would give others."""

import pytest
from sqlglot import exp

from dashboard_monitor.errors import QueryError, UnsupportedError
from dashboard_monitor.spark_sql.parsing import parse_query


def item(sql):
    return parse_query(f"SELECT {sql}").selects[0]


def grouped(node):
    return f"({grouped(node.left)} {node.key} {grouped(node.right)})" if isinstance(node, exp.Binary) else node.sql()


@pytest.mark.parametrize(
    ("sql", "grouping"),
    [
        ("a || b + c", "((a dpipe b) add c)"),
        ("a - b || -c || d * e", "(((a sub b) dpipe -c) dpipe (d mul e))"),
        ("a & b || c", "(a bitwiseand (b dpipe c))"),
        ("a - 0.0 - b", "((a sub 0.0) sub b)"),
        ("interval + 1", "(interval add 1)"),
    ],
)
def test_operators_bind_as_in_spark(sql, grouping):
    assert grouped(item(sql)) == grouping


@pytest.mark.parametrize("name", ["DateDiff", "if", "isnull", "array", "ceil", "transform"])
def test_a_call_keeps_its_name(name):
    assert item(f"{name}(a)") == exp.Anonymous(this=name, expressions=[exp.column("a")])


@pytest.mark.parametrize("name", ["list", "array", "values", "transform", "isnull"])
def test_a_column_may_be_named_like_syntax(name):
    assert item(f"{name}[0]").this == exp.column(name)


@pytest.mark.parametrize(
    ("sql", "is_literal"),
    [("1L", True), (".5D", True), ("1.50BD", True), ("DATE '2026-03-15'", True), ("1::bigint", False)],
)
def test_typed_literals_are_told_from_casts(sql, is_literal):
    assert item(sql).meta.get("literal", False) is is_literal


@pytest.mark.parametrize(
    ("sql", "text"),
    [
        ("INTERVAL 1 DAY -2 HOURS", "1 day -2 hours"),
        ("INTERVAL -'-1-2' YEAR TO MONTH", "1-2 year to month"),
        ("INTERVAL '1 Week'", "1 week"),
    ],
)
def test_an_interval_is_one_text(sql, text):
    assert item(sql) == exp.Interval(this=exp.Literal.string(text))


@pytest.mark.parametrize("function", ["x -> x.y", "(x -> x.y)", "(((x, i) -> x.y))"])
def test_a_lambdas_body_keeps_its_columns(function):
    node = item(f"transform(a, {function})").expressions[1]
    assert (type(node), node.expressions[0].name, node.this) == (exp.Lambda, "x", exp.column("y", "x"))


def test_only_bracketed_keys_are_marked():
    keys = item("a:`b`['b'].c").expression.expressions[1:]
    assert [(key.name, key.meta["bracketed"]) for key in keys] == [("b", False), ("b", True), ("c", False)]


def test_a_join_has_only_the_condition_that_was_written():
    joins = parse_query("SELECT * FROM a JOIN b ON TRUE LEFT JOIN c").args["joins"]
    assert [join.args.get("on") for join in joins] == [exp.true(), None]


def test_another_dialects_type_is_still_a_name():
    assert item("(SELECT CAST(a AS varchar(3)) AS text)").this.selects[0].alias == "text"


@pytest.mark.parametrize(
    ("sql", "error", "message"),
    [
        ("|| a", QueryError, r"near '\|\|'"),
        ("a + || b", QueryError, r"near '\|\|'"),
        ("a DATE '2026-03-15'", QueryError, "syntax error"),
        ("CAST(f(a) AS text)", QueryError, "TEXT is not a Databricks type"),
        ("a::int4", QueryError, "INT4 is not a Databricks type"),
        ("a FROM t |> WHERE a", UnsupportedError, "pipe operator"),
    ],
)
def test_refusals(sql, error, message):
    with pytest.raises(error, match=message):
        item(sql)
