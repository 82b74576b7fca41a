"""Whether a value can be moved only by the rows of its own period, and so must hold still once that has settled."""

from dataclasses import replace
from functools import lru_cache

from sqlglot import exp

from dashboard_monitor.queries import windows
from dashboard_monitor.queries.aggregates import aggregates_in
from dashboard_monitor.queries.plans import Plan, once_for_each_plan
from dashboard_monitor.queries.sources import Source
from dashboard_monitor.sql.clock import reads_clock
from dashboard_monitor.sql.names import stored_tables
from dashboard_monitor.sql.syntax import parse, show


@once_for_each_plan
def keeps_to_its_period(plan: Plan) -> bool:
    """Last month's share of all time does not, and nor does the age of last month's orders."""
    aggregates, read = aggregates_in(plan.value), {column.name.lower() for column in plan.value.find_all(exp.Column)}
    if _moves_with_the_clock(plan.value) or not read.isdisjoint(_columns_that_move_with_the_clock(plan.source)):
        return False
    by_aggregate = {windows.of_plan(replace(plan, value=each)) for each in aggregates} if aggregates[1:] else set()
    return len(by_aggregate) <= 1 and has_one_window(plan.source)


@lru_cache(maxsize=2048)
def _columns_that_move_with_the_clock(source: Source) -> set[str]:
    return {each.alias.lower() for each in parse(source.sql).find_all(exp.Alias) if _moves_with_the_clock(each.this)}


@lru_cache(maxsize=2048)
def has_one_window(source: Source) -> bool:
    """A table that is only joined or looked in needs none."""
    tables = (each for each in stored_tables(parse(source.sql)) if isinstance(each.parent, exp.From))
    scans = [scan for each in tables if (scan := each.parent_select) and not each.find_ancestor(exp.Where)]
    return len({windows.of_source(Source(show(scan))) for scan in scans}) <= 1


def _moves_with_the_clock(formula: exp.Expr) -> bool:
    """A condition on the clock only picks the period."""
    return reads_clock(formula.transform(lambda node: exp.true() if isinstance(node, exp.Predicate) else node))
