"""Whether a value can be moved only by the rows of its own period, and so must hold still once that has settled."""

from dataclasses import replace

from sqlglot import exp

from dashboard_monitor.queries import windows
from dashboard_monitor.queries.aggregates import aggregates_in
from dashboard_monitor.queries.plans import Plan
from dashboard_monitor.queries.sources import Source
from dashboard_monitor.sql.clock import reads_clock
from dashboard_monitor.sql.names import stored_tables
from dashboard_monitor.sql.syntax import parse, show


def keeps_to_its_period(plan: Plan) -> bool:
    """Last month's share of all time does not, and nor does the age of last month's orders."""
    dataset, aggregates = parse(plan.source.sql), aggregates_in(plan.value)
    read = {column.name.lower() for column in plan.value.find_all(exp.Column)}
    formulas = [plan.value, *(alias.this for alias in dataset.find_all(exp.Alias) if alias.alias.lower() in read)]
    if any(reads_clock(_without_conditions(formula)) for formula in formulas):
        return False
    tables = stored_tables(dataset)
    scans = [
        table.parent_select
        for table in tables
        if isinstance(table.parent, exp.From) and not table.find_ancestor(exp.Where)
    ]
    by_scan = {windows.of_source(Source(show(scan))) for scan in scans if scan} if scans[1:] else set()
    by_aggregate = {windows.of_plan(replace(plan, value=each)) for each in aggregates} if aggregates[1:] else set()
    return len(by_scan) <= 1 and len(by_aggregate) <= 1


def _without_conditions(formula: exp.Expr) -> exp.Expr:
    return formula.transform(lambda node: exp.true() if isinstance(node, exp.Predicate) else node)
