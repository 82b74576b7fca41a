"""Other libraries in the process, such as dagster-dbt, must find sqlglot unchanged."""

import pytest
import sqlglot
from sqlglot import exp

from dashboard_monitor.spark_sql.parsing import parse_query
from dashboard_monitor.sql.syntax import parse


@pytest.mark.parametrize("our_parser", [parse, parse_query])
def test_sqlglot_still_parses_its_own_way_for_others(our_parser):
    sql = "SELECT sum(a) FROM t"
    assert isinstance(our_parser(sql).selects[0], exp.Anonymous)
    assert isinstance(sqlglot.parse_one(sql, "databricks").selects[0], exp.Sum)
